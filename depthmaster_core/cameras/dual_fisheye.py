"""Two fisheyes back to back in one frame, as a 360° camera gives them before stitching."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.fisheye import Fisheye
from depthmaster_core.cameras.lens import Equidistant
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.mount import Mount

# Both makers lay the lenses on their sides, with the ground towards the middle of the frame.
_FRONT_ON_ITS_SIDE, _BACK_ON_ITS_SIDE = Mount(roll=-90), Mount(roll=90, yaw=180)
_PRESET_FOV = 182  # the lenses see more, but dimly, and the other one sees that too


@dataclass(frozen=True)
class DualFisheye(Camera):
    """Each lens is described in the whole frame's pixels, and owns those nearer to its centre.

    The mounts say how each lens is turned within the camera. Both are taken to be at one point.
    """

    front: Fisheye
    back: Fisheye
    front_mount: Mount = field(default_factory=Mount)
    back_mount: Mount = field(default_factory=lambda: Mount(yaw=180))
    width: int = field(init=False)
    height: int = field(init=False)

    def __post_init__(self) -> None:
        front, back = self.front, self.back
        apart = math.dist((front.cx, front.cy), (back.cx, back.cy)) > front.pixels_per_radian
        if (front.width, front.height) != (back.width, back.height) or not apart:
            raise DepthMasterError(
                "both lenses of a dual fisheye need the size of the whole frame, "
                f"and their own centres in it: {front}, {back}"
            )
        object.__setattr__(self, "width", front.width)
        object.__setattr__(self, "height", front.height)

    def check(self) -> None:
        self.front.check()
        self.back.check()

    @classmethod
    def insta360(cls, width: int, height: int) -> "DualFisheye":
        """Two circles that fill a 2:1 frame, as Insta360's ROS driver publishes them."""
        if abs(width - 2 * height) > 1:
            raise DepthMasterError(f"image is {width}x{height}, but an Insta360's is 2:1")
        return cls._side_by_side(width, height, 0.1325, (0.083, -0.0279, 0.0076, -0.0011))

    @classmethod
    def theta(cls, width: int, height: int) -> "DualFisheye":
        """A Ricoh Theta S: two circles above a black band in a 16:9 frame, or without the band."""
        if min(abs(width - 2 * height), abs(width - 16 * height / 9)) > 2:
            raise DepthMasterError(f"image is {width}x{height}, but a Theta's is 16:9 or 2:1")
        return cls._side_by_side(width, height, 0.1424, (0, 0, 0, 0))

    @classmethod
    def _side_by_side(
        cls, width: int, height: int, focal: float, distortion: tuple[float, ...]
    ) -> "DualFisheye":
        """Each lens in the middle of a square, the front one on the right. `focal` is in widths."""
        f, cy, lens = focal * width, width / 4 - 0.5, Equidistant(distortion)
        front, back = (
            Fisheye(f, f, across * width - 0.5, cy, width, height, lens, _PRESET_FOV)
            for across in (0.75, 0.25)
        )
        return cls(front, back, _FRONT_ON_ITS_SIDE, _BACK_ON_ITS_SIDE)

    @property
    def pixels_per_radian(self) -> float:
        return min(self.front.pixels_per_radian, self.back.pixels_per_radian)

    def unproject(self, pixels: np.ndarray) -> np.ndarray:
        rays = np.empty((*pixels.shape[:-1], 3), np.result_type(pixels, np.float32))
        in_front = self._in_front(pixels)
        rays[in_front] = self.front.unproject(pixels[in_front]) @ self.front_mount.turn.T
        rays[~in_front] = self.back.unproject(pixels[~in_front]) @ self.back_mount.turn.T
        return rays

    def project(self, rays: np.ndarray) -> np.ndarray:
        """Where both lenses see a ray, it is taken from the one that faces it more directly."""
        ahead, behind = rays @ self.front_mount.turn, rays @ self.back_mount.turn
        front, back = self.front.project(ahead), self.back.project(behind)
        front_sees = self.contains(front) & self._in_front(front)
        back_sees = self.contains(back) & ~self._in_front(back)
        from_front = front_sees & ((ahead[..., 2] >= behind[..., 2]) | ~back_sees)
        return np.where(from_front[..., None], front, np.where(back_sees[..., None], back, np.nan))

    def resized(self, width: int, height: int) -> "DualFisheye":
        front, back = self.front.resized(width, height), self.back.resized(width, height)
        return replace(self, front=front, back=back)

    def _in_front(self, pixels: np.ndarray) -> np.ndarray:
        front, back = (
            (pixels[..., 0] - lens.cx) ** 2 + (pixels[..., 1] - lens.cy) ** 2
            for lens in (self.front, self.back)
        )
        return front <= back
