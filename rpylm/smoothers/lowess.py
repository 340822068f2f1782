"""Cleveland's (1979) robust locally weighted line, with R's default span."""

import numpy as np

_MOST_POINTS = 5000  # an even sample of more looks the same


def _local_line(
    x: np.ndarray, y: np.ndarray, at: float, neighbours: int, trust: np.ndarray
) -> float:
    offsets = x - at
    reach = np.partition(abs(offsets), neighbours - 1)[neighbours - 1]
    nearness = np.maximum(1 - (abs(offsets) / reach) ** 3, 0) if reach else offsets == 0
    if not (total := (weights := nearness * nearness * nearness * trust).sum()):
        return float(y[offsets == 0][0])
    weights = weights / total
    centre = weights @ offsets
    spread = weights @ (offsets - centre) ** 2
    if spread**0.5 > 0.001 * (x[-1] - x[0]):
        weights = weights * (1 - centre * (offsets - centre) / spread)
    return float(weights @ y)


def lowess(x: np.ndarray, y: np.ndarray, iterations: int = 3) -> tuple[np.ndarray, np.ndarray]:
    """The curve, computed at points about a hundredth of the range apart."""
    order = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    order = order[np.argsort(x[order], kind="stable")][:: max(1, len(order) // _MOST_POINTS)]
    x, y = x[order], y[order]
    if len(x) < 3:
        return x, y
    anchors = [x[0]]
    while anchors[-1] < x[-1]:
        furthest = np.searchsorted(x, anchors[-1] + (x[-1] - x[0]) / 100, "right") - 1
        anchors.append(x[max(furthest, np.searchsorted(x, anchors[-1], "right"))])
    trust, neighbours = np.ones(len(x)), max(2, 2 * len(x) // 3)
    for _ in range(iterations + 1):
        curve = np.array([_local_line(x, y, at, neighbours, trust) for at in anchors])
        misses = abs(y - np.interp(x, anchors, curve))
        if (limit := 6 * np.median(misses)) <= 1e-7 * misses.mean():
            break
        trust = np.maximum(1 - (misses / limit) ** 2, 0) ** 2
    return np.array(anchors), curve
