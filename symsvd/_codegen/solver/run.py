"""Runs a plan. Each routine is imported only for a problem that needs it."""

from __future__ import annotations

from importlib import import_module

from symsvd._numeric.runtime.fit import Fit
from symsvd._numeric.runtime.plan import Arguments, Plan
from symsvd._numeric.runtime.result import run_families


def runner_name(plan: Plan) -> str:
    """Of a module in the runtime, and of its function."""
    return "run_eigen" if plan.eigenvalue else "run_program" if plan.program else "run_linear"


def run_plan(plan: Plan, inputs: Arguments) -> Fit:
    name = runner_name(plan)
    return run_families(getattr(import_module(f"symsvd._numeric.runtime.{name}"), name), plan, inputs)
