"""How a camera sits on its robot."""

import math
from dataclasses import dataclass

import numpy as np

from depthmaster_core.cameras.camera import rotation
from depthmaster_core.errors import DepthMasterError

# From x right, y down, z forward to x forward, y left, z up (REP 103).
OPTICAL_TO_BODY = np.array([(0, 0, 1), (-1, 0, 0), (0, -1, 0)], np.float32)


@dataclass(frozen=True)
class Mount:
    """Degrees about REP 103 body axes, as in a URDF: roll first, then pitch, then yaw.

    Positive roll lowers the camera's right side, pitch looks down, and yaw looks left.
    """

    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    def __post_init__(self) -> None:
        if not math.isfinite(self.roll + self.pitch + self.yaw):
            raise DepthMasterError(f"roll, pitch and yaw must be finite degrees: {self}")

    @classmethod
    def from_rotation(cls, matrix: np.ndarray) -> "Mount":
        """The inverse of `rotation`, to a thousandth of a degree."""
        turn = np.asarray(matrix, float) @ OPTICAL_TO_BODY.T
        level = math.hypot(turn[0, 0], turn[1, 0])
        pitch = math.atan2(-turn[2, 0], level)
        if level > 1e-4:
            roll, yaw = math.atan2(turn[2, 1], turn[2, 2]), math.atan2(turn[1, 0], turn[0, 0])
        else:  # Straight up or down, roll and yaw are the same turn.
            roll, yaw = 0.0, math.atan2(-turn[0, 1], turn[1, 1])
        return cls(*(round(math.degrees(angle), 3) + 0.0 for angle in (roll, pitch, yaw)))

    @property
    def turn(self) -> np.ndarray:
        """(3, 3): from the camera's optical frame to that of a level camera that looks forward."""
        return rotation(*np.radians([-self.yaw, -self.pitch, self.roll]))

    @property
    def rotation(self) -> np.ndarray:
        """(3, 3): from the optical frame to the level body frame, as `points @ rotation.T`."""
        return OPTICAL_TO_BODY @ self.turn
