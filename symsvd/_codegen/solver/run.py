"""Runs a plan with the runner for its kind of dual."""

from __future__ import annotations

from importlib import import_module

from symsvd._numeric.runtime.fit import Fit
from symsvd._numeric.runtime.plan import Arguments, Plan
from symsvd._numeric.runtime.result import run_families


def runner_name(plan: Plan) -> str:
    """Name the runtime's module that solves this plan. Its function has the same name."""
    if plan.eigenvalue:
        return "run_eigen"
    return "run_program" if plan.program else "run_linear"


def run_plan(plan: Plan, inputs: Arguments) -> Fit:
    """Solve a plan for these inputs. One with families is first written out for their numbers of members."""
    name = runner_name(plan)
    # For start-up time, each runner is imported only by a problem that needs it.
    module = import_module(f"symsvd._numeric.runtime.{name}")
    return run_families(getattr(module, name), plan, inputs)
