"""What a robot knows of its scale, and what is reported back."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from depthmaster_core.errors import DepthMasterError


class Declined(Exception):
    """The evidence is too poor to set the scale. The message says why."""


def check_number(name: str, value: float, zero: bool = False) -> None:
    """Raise unless the value is finite and above 0, or is an allowed `zero`."""
    if not (0 < value < math.inf or (zero and value == 0)):
        wanted = "from" if zero else "above"
        raise DepthMasterError(f"{name} is {value}, but must be a finite number {wanted} 0")


@dataclass(frozen=True)
class Scale:
    camera_height: float | None = None  # metres above the floor, which then anchors the scale
    factor: float = 1.0  # multiplies the network's metres while no anchor is in force
    smoothing: float = 1.0  # seconds over which the scale is averaged; 0 turns that off
    hold: float = 5.0  # seconds that an anchored scale outlives its evidence
    anchor_age: float = 0.25  # the most seconds between a frame and its points

    def __post_init__(self) -> None:
        if self.camera_height is not None:
            check_number("camera_height", self.camera_height)
        check_number("factor", self.factor)
        for name in ("smoothing", "hold", "anchor_age"):
            check_number(name, getattr(self, name), zero=True)


class Floor(NamedTuple):
    """The plane z = slope · (x, y) − height, in the level body frame about the camera."""

    height: float
    slope: tuple[float, float]
    drop: float  # how far below the camera the part that is seen lies, on average
    reach: float  # and how far it extends, horizontally


@dataclass(frozen=True)
class ScaleState:
    factor: float = 1.0  # by which the network's metres were multiplied
    source: Literal["points", "floor", "held", "network"] = "network"
    reason: str = ""  # why an anchor was declined in this frame
    age: float = math.inf  # seconds since one was last accepted
    floor: Floor | None = None  # in the network's metres, if it is the source

    @property
    def lost(self) -> bool:
        """Whether there should be an anchor, and none is in force."""
        return self.source == "network" and (bool(self.reason) or self.age < math.inf)
