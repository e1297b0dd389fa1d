"""A laser scan: the nearest obstacle on each bearing, within a band of height."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.products.bearings import Bearings
from depthmaster_core.products.edges import EDGE_TOLERANCE
from depthmaster_core.result import DepthResult
from depthmaster_core.scale.sample import Sample
from depthmaster_core.scale.settings import Declined, Floor, check_number

HORIZON = 0.03  # rise over run: the far ground, within this of level, may be taken for sky
DROP = 1.5  # camera heights; what lies farther down is no ground to drive on
SAME_FLOOR = 0.15  # how far the floor that is seen may be from the camera's height, as a share


@dataclass(frozen=True)
class Scan:
    """Metres, and degrees for the `increment`."""

    camera_height: float | None = None  # above the floor; without it, each frame's floor is found
    min_height: float = 0.15  # above the floor, of what counts as an obstacle
    max_height: float = 1.0
    range_min: float = 0.1
    range_max: float = 5.0
    increment: float = 1.0  # between bearings; rounded so that they fill the circle

    def __post_init__(self) -> None:
        if self.camera_height is not None:
            check_number("camera_height", self.camera_height)
        for low, high in (("min_height", "max_height"), ("range_min", "range_max")):
            check_number(low, getattr(self, low), zero=True)
            check_number(high, getattr(self, high))
            if getattr(self, low) >= getattr(self, high):
                raise DepthMasterError(f"the scan's {low} must be less than its {high}: {self}")
        if not 0.1 <= self.increment <= 45:
            raise DepthMasterError(f"increment is {self.increment}, but must be 0.1 to 45 degrees")


@dataclass(frozen=True, eq=False)
class LaserScan:
    """As the ROS message: anticlockwise from x in the level body frame, about the camera."""

    ranges: np.ndarray  # (N,) float32 metres; +Inf is free, NaN unseen and −Inf too near (REP 117)
    angle_min: float  # radians
    angle_increment: float
    range_min: float
    range_max: float

    @property
    def angles(self) -> np.ndarray:
        return self.angle_min + self.angle_increment * np.arange(len(self.ranges))

    @property
    def angle_max(self) -> float:
        return float(self.angles[-1])


def laser_scan(result: DepthResult, settings: Scan | None = None) -> LaserScan:
    """Over the bearings that the result's camera sees, given its mount."""
    settings = settings or Scan()
    grid = Bearings.of(result, round(360 / settings.increment))
    away, lost = grid.read(result)
    with np.errstate(invalid="ignore", divide="ignore"):
        if floor := _floor(result, settings.camera_height):
            columns = _over_floor(grid, away, lost, floor, settings)
        else:
            columns = _without_floor(grid, away, lost, settings)
    columns = columns.reshape(-1, grid.per_bin)
    ranges = np.fmin.reduce(columns, axis=1)
    ranges[np.isinf(ranges) & np.isnan(columns).any(axis=1)] = np.nan
    ranges[ranges < settings.range_min] = -np.inf
    return LaserScan(ranges, grid.angle_min, grid.increment, settings.range_min, settings.range_max)


def _floor(result: DepthResult, height: float | None) -> Floor | None:
    """The floor as it is seen, if it is: the slightest tilt would lift it into the band."""
    floor, factor = result.scale.floor, result.scale.factor
    if floor is None:
        with suppress(Declined):
            floor, factor = Sample(result).floor(), 1
    if floor and (height is None or abs(floor.drop * factor / height - 1) < SAME_FLOOR):
        return floor._replace(height=floor.height * factor)
    return None if height is None else Floor(height, (0, 0), height, math.inf)


def _without_floor(
    grid: Bearings, away: np.ndarray, lost: np.ndarray, settings: Scan
) -> np.ndarray:
    """Nothing says where the band is, so whatever may be in it is, and nothing is free."""
    trusted = np.arange(len(grid.rise)) <= _last_trusted(lost, grid.rise < -HORIZON)[:, None]
    nearest = _nearest(grid, away, trusted & (away * grid.rise < settings.max_height))
    return np.where(nearest <= settings.range_max, nearest, np.float32(np.nan))


def _over_floor(
    grid: Bearings, away: np.ndarray, lost: np.ndarray, floor: Floor, settings: Scan
) -> np.ndarray:
    """(columns,) metres to the nearest obstacle, +Inf if there is shown to be none, or NaN."""
    rise = grid.rise - grid.directions @ np.array(floor.slope, np.float32)[:, None]
    bottom, top = settings.min_height - floor.height, settings.max_height - floor.height
    up = away * rise
    nearest = _nearest(grid, away, (up > bottom) & (up < top))

    # Where the floor should go on and is lost, a wall may stand. What is behind must not clear it.
    row = _last_trusted(lost, rise < -min(HORIZON, floor.height / settings.range_max))
    sound = row == len(grid.rise)
    doubt = -floor.height / rise[np.arange(len(rise)), np.where(sound, 0, row)]
    marked = np.where(sound, nearest, np.minimum(nearest, doubt))

    # A bearing is free if a low ray meets a surface beyond the range, and none under it failed to.
    low = rise < (bottom + top) / 2 / settings.range_max
    beyond = low & (away > settings.range_max) & (up > -DROP * floor.height)
    others = np.where(sound & (_first(beyond) < _first(lost | _holes(away))), np.inf, np.nan)
    return np.where(nearest <= settings.range_max, marked, others).astype(np.float32)


def _last_trusted(lost: np.ndarray, descends: np.ndarray) -> np.ndarray:
    """(columns,) the first descending row with more than a pixel lost over it, as `_first`."""
    followed = np.zeros_like(lost)
    followed[:, :-3] = lost[:, 1:-2] & lost[:, 2:-1] & lost[:, 3:]
    return _first(followed & descends)


def _holes(away: np.ndarray) -> np.ndarray:
    """What is unknown within a column. At its ends, that is merely out of view."""
    unknown, rows = np.isnan(away), np.arange(away.shape[1], dtype=np.int16)
    start, end = _first(~unknown), len(rows) - _first(~unknown[:, ::-1])
    return unknown & (rows > start[:, None]) & (rows < end[:, None])


def _first(where: np.ndarray) -> np.ndarray:
    """(columns,) the lowest row that is true, or the number of rows."""
    return np.where(where.any(axis=1), where.argmax(axis=1), where.shape[1]).astype(np.int16)


def _nearest(grid: Bearings, away: np.ndarray, in_band: np.ndarray) -> np.ndarray:
    """(columns,) least distance that more than one of the network's pixels vouches for.

    One pixel reaches two rows and two columns, so that takes three of either.
    """
    # A smear along a level edge would be a row of phantoms, if it crossed the band.
    farther = away * np.float32(1 + EDGE_TOLERANCE)
    recedes, nears = farther[:, :-1] < away[:, 1:], farther[:, 1:] < away[:, :-1]
    in_band[:, 1:-1] &= ~(recedes[:, :-1] & recedes[:, 1:] | nears[:, :-1] & nears[:, 1:])
    distance = np.where(in_band, away, np.float32(np.inf))
    least = distance.min(axis=1)
    across = np.maximum(least, least[grid.neighbours].max(axis=0))
    return np.minimum(across, np.partition(distance, 2, axis=1)[:, 2])
