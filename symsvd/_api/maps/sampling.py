"""Tries a user's feature maps and their claimed kernel on numbers. What it finds is evidence, and no proof."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from symsvd._api.maps.evidence import evidence_on_gram, evidence_on_products
from symsvd._api.maps.report import MapReport
from symsvd._errors import SymsvdError
from symsvd._numeric.arrays import Array

Function = Callable[..., Any]

_SAMPLE_COUNT = 12
_LARGEST_DIMENSION_TRIED = 256
# The named sizes of the parameters' shapes become 3, 4, 5 and so on.
_FIRST_SAMPLE_SIZE = 3
# Random points enter the Gram matrix at each of these scales, since a kernel may be definite at only one.
_GRAM_SCALES = (0.3, 1, 2)


class Maps:
    """The user's functions, with values for their further parameters and with points to try them on.

    `functions` has "phi" and "psi", and may have "kernel". A parameter that was given as a shape has that in
    `shapes`, and a random value of the shape in `values`. `x` and `z` hold the points, one to a row.
    `symbolic_dimensions` are what a formula calls their dimensions.
    """

    def __init__(
        self, functions: dict[str, Function], known: dict[str, Any], dimension: int | tuple[int, int] | None
    ) -> None:
        self.functions = functions
        self._random = np.random.default_rng(0)
        self.shapes = {name: _parse_shape(given) for name, given in known.items() if isinstance(given, str)}
        self.sizes = _sample_sizes(self.shapes)
        self.values = known | {name: self._random_array(shape) for name, shape in self.shapes.items()}
        self.has_matrix = "A" in known
        if self.has_matrix:
            self._take_points_from_matrix()
        else:
            self._draw_points(dimension)

    def call(self, name: str, points: tuple[Any, ...], values: Mapping[str, Any]) -> Any:
        """Call a function on the points, and on those of the values that its further parameters name."""
        function = self.functions[name]
        try:
            parameters = list(inspect.signature(function).parameters)[len(points) :]
        except ValueError:
            # Some built-in functions have no signature.
            parameters = []
        return function(*points, **{parameter: values[parameter] for parameter in parameters if parameter in values})

    def features(self, name: str, points: Array) -> list[Array]:
        """Apply the map of this name to each point."""
        return [self._evaluate(name, point) for point in points]

    def claimed_kernel(self, row_points: Array, column_points: Array) -> Array:
        """Evaluate the claimed kernel at each pair of points."""
        return np.array([[self._evaluate("kernel", x, z).item() for z in column_points] for x in row_points])

    def _evaluate(self, name: str, *points: Array) -> Array:
        """Call a function on copies of the points, check the shape of its value, and flatten that."""
        copies = tuple(point.copy() for point in points)
        try:
            with np.errstate(all="ignore"):
                value = np.asarray(self.call(name, copies, self.values), dtype=float)
        except Exception as error:
            raise SymsvdError(f"{name} fails on a point in R^{len(points[0])}: {error!r}") from error
        is_vector = value.size == max(value.shape, default=1)
        if name == "kernel" and value.size != 1:
            raise SymsvdError(f"kernel must return a number, not the shape {value.shape}")
        if not is_vector:
            raise SymsvdError(f"{name} must return a vector, not the shape {value.shape}")
        return value.ravel()

    def _random_array(self, shape: tuple[str, ...]) -> Any:
        return self._random.normal(size=[int(self.sizes.get(size, size)) for size in shape])

    def _take_points_from_matrix(self) -> None:
        matrix = np.asarray(self.values["A"], dtype=float)
        if matrix.ndim != 2:
            raise SymsvdError(f"A must be a matrix, but has shape {matrix.shape}")
        self.values["A"] = matrix
        self.x = matrix
        self.z = matrix.T
        rows, columns = self.shapes.get("A") or map(str, matrix.shape)
        self.symbolic_dimensions = columns, rows

    def _draw_points(self, dimension: int | tuple[int, int] | None) -> None:
        """Draw random points of the given dimensions, or else of the least ones that the maps take."""
        given_for_x, given_for_z = _dimension_pair(dimension)
        x_dimension = given_for_x or self._least_dimension("phi")
        z_dimension = given_for_z or self._least_dimension("psi")
        self.x = self._random.normal(size=(_SAMPLE_COUNT, x_dimension))
        self.z = self._random.normal(size=(_SAMPLE_COUNT, z_dimension))
        size_names = {number: name for name, number in self.sizes.items()}

        def symbol_for(number: int) -> str:
            if dimension:
                return str(number)
            if number in size_names:
                return size_names[number]
            return "p" if x_dimension == z_dimension else str(number)

        self.symbolic_dimensions = symbol_for(x_dimension), symbol_for(z_dimension)

    def _least_dimension(self, name: str) -> int:
        """Find the least dimension from 2 up at which a map runs."""
        first_failure: Exception | None = None
        for dimension in range(2, _LARGEST_DIMENSION_TRIED + 1):
            try:
                self.call(name, (self._random.normal(size=dimension),), self.values)
            except Exception as error:
                first_failure = first_failure or error
            else:
                return dimension
        raise SymsvdError(
            f"{name} fails on points of every dimension up to {_LARGEST_DIMENSION_TRIED} ({first_failure!r}): "
            "pass dimension="
        )


def _parse_shape(shape: str) -> tuple[str, ...]:
    """List the sizes in a shape such as "M x N" or "R^3"."""
    without_signs = re.sub(r"\sx\s|^R\^", " ", shape)
    return tuple(re.findall(r"[A-Za-z0-9]+", without_signs))


def _sample_sizes(shapes: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    """Give each named size a different number, so that no two match by chance."""
    sizes: dict[str, int] = {}
    for shape in shapes.values():
        for size in shape:
            if not size.isdigit():
                sizes.setdefault(size, _FIRST_SAMPLE_SIZE + len(sizes))
    return sizes


def _dimension_pair(dimension: Any) -> tuple[int | None, ...]:
    """Check the user's `dimension`, and give one for each map. None leaves it open."""

    def is_valid(number: Any) -> bool:
        return number is None or bool(isinstance(number, int | np.integer) and number > 0)

    pair = tuple(dimension) if isinstance(dimension, tuple | list) else (dimension, dimension)
    if len(pair) != 2 or not all(map(is_valid, pair)):
        raise SymsvdError(f"dimension is a positive whole number, or one for each map, and not {dimension!r}")
    return pair


def sampled_report(maps: Maps) -> MapReport:
    """Answer all that can be answered from the functions' values at the sample points."""
    phi_rows = maps.features("phi", maps.x)
    psi_rows = maps.features("psi", maps.z)
    phi = _stack(phi_rows)
    psi = _stack(psi_rows)
    report = MapReport(
        points=(str(maps.x.shape[1]), str(maps.z.shape[1])),
        spaces=(str(phi.shape[1]), str(psi.shape[1])),
        same_space=phi.shape[1] == psi.shape[1],
    )
    if not report.same_space:
        return report
    if "kernel" in maps.functions:
        report = replace(report, verdict=evidence_on_products(phi, psi, maps.claimed_kernel(maps.x, maps.z)))
    if maps.has_matrix and not maps.shapes:
        report = replace(report, gives_matrix=evidence_on_products(phi, psi, maps.values["A"]))
    if maps.x.shape[1] == maps.z.shape[1]:
        symmetric, semidefinite = evidence_on_gram(_gram_matrix(maps))
        report = replace(report, symmetric=symmetric, positive_semidefinite=semidefinite)
    return report


def _stack(features: list[Array]) -> Array:
    if len(set(map(len, features))) > 1:
        raise SymsvdError("the length of a map's value changes from point to point")
    return np.array(features)


def _gram_matrix(maps: Maps) -> Array:
    """Evaluate the claimed kernel, or else that of the maps, with the same points on both sides."""
    scales = (1,) if maps.has_matrix else _GRAM_SCALES
    points = np.vstack([maps.x[:_SAMPLE_COUNT] * scale for scale in scales])
    if "kernel" in maps.functions:
        return maps.claimed_kernel(points, points)
    phi = np.array(maps.features("phi", points))
    psi = np.array(maps.features("psi", points))
    return np.asarray(phi @ psi.T)
