"""A laser scan: the nearest obstacle on each bearing, within a band of height."""

from dataclasses import dataclass

import numpy as np

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.products.bearings import Bearings
from depthmaster_core.products.edges import EDGE_TOLERANCE
from depthmaster_core.result import DepthResult
from depthmaster_core.scale.floor import Floor, find_floor
from depthmaster_core.scale.sample import Sample
from depthmaster_core.scale.settings import Declined, check_number

HORIZON = 0.03  # rise over run: the far ground, within this of level, may be taken for sky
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
    away = grid.away(result)
    with np.errstate(invalid="ignore", divide="ignore"):
        if floor := _floor(result, settings.camera_height):
            columns = _over_floor(grid, away, floor, settings)
        else:  # Nothing says where the band is, so whatever may be in it is, and nothing is free.
            columns = _nearest(grid, away, away * grid.rise < settings.max_height)
            columns[columns > settings.range_max] = np.nan
    columns = columns.reshape(-1, grid.per_bin)
    ranges = np.fmin.reduce(columns, axis=1)
    ranges[np.isinf(ranges) & np.isnan(columns).any(axis=1)] = np.nan
    ranges[ranges < settings.range_min] = -np.inf
    return LaserScan(ranges, grid.angle_min, grid.increment, settings.range_min, settings.range_max)


def _floor(result: DepthResult, height: float | None) -> Floor | None:
    """The floor as it is seen, if it is: the slightest tilt would lift it into the band."""
    try:
        floor = find_floor(Sample(result).points() @ result.mount.rotation.T)
        if height is None or abs(floor.height / height - 1) < SAME_FLOOR:
            return floor
    except Declined:
        pass
    return None if height is None else Floor(height)


def _over_floor(grid: Bearings, away: np.ndarray, floor: Floor, settings: Scan) -> np.ndarray:
    """(columns,) metres to the nearest obstacle, +Inf if there is shown to be none, or NaN."""
    rise = grid.rise - floor.slope[0] * np.cos(grid.angles) - floor.slope[1] * np.sin(grid.angles)
    height = floor.height + away * rise
    nearest = _nearest(grid, away, (height > settings.min_height) & (height < settings.max_height))

    # Sky where the floor should be is a mistake, and may be a wall. So may a hole in the depth,
    # but not one that starts at the bottom of the view: that is the robot's own body.
    finite = np.isfinite(away)
    hole = np.isnan(away) & grid.seen & np.logical_or.accumulate(finite, axis=1)
    descends = rise < -min(HORIZON, floor.height / settings.range_max)
    doubt = _third_least(np.where((np.isinf(away) | hole) & descends, floor.height / -rise, np.inf))

    low = floor.height + settings.range_max * rise < (settings.min_height + settings.max_height) / 2
    free = (finite & low & (away > settings.range_max)).any(axis=1) & np.isinf(doubt)
    # What is seen behind a doubtful place must not clear it.
    marked = nearest <= settings.range_max
    return np.where(marked, np.minimum(nearest, doubt), np.where(free, np.inf, np.nan)).astype(
        np.float32
    )


def _nearest(grid: Bearings, away: np.ndarray, in_band: np.ndarray) -> np.ndarray:
    """(columns,) least distance that more than one of the network's pixels vouches for.

    One pixel reaches two rows and two columns, so that takes three of either.
    """
    lower, middle, upper = away[:, :-2], away[:, 1:-1], away[:, 2:]
    between = (np.minimum(lower, upper) * (1 + EDGE_TOLERANCE) < middle) & (
        middle * (1 + EDGE_TOLERANCE) < np.maximum(lower, upper)
    )
    in_band[:, 1:-1] &= ~between
    distance = np.where(in_band, away, np.inf)
    step = grid.per_pixel
    least = np.pad(distance.min(axis=1), step, "wrap" if grid.is_ring else "reflect")
    across = np.maximum(least[step:-step], np.maximum(least[: -2 * step], least[2 * step :]))
    return np.minimum(across, _third_least(distance))


def _third_least(values: np.ndarray) -> np.ndarray:
    return np.partition(values, 2, axis=1)[:, 2]
