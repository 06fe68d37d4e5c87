"""Array types, and division that may be undefined. Importing this does not load numpy."""

lazy import numpy as np
lazy from numpy.typing import NDArray

type BoolArray = NDArray[np.bool_]
type IntArray = NDArray[np.int64]
type FloatArray = NDArray[np.float64]


def safe_divide(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None
