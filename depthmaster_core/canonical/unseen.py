"""What the network is shown where the camera sees nothing.

What is seen, mirrored in upright planes, looks like a whole place with one floor. The network does
better on that than on a flat colour, or on the streaks of a repeated border.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.equirect import directions
from depthmaster_core.cameras.fisheye import Fisheye
from depthmaster_core.canonical.source import Source
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.mount import Mount

WIDE = math.radians(130)  # a lens that sees this far across is better shown in two faces than one
BAND = math.radians(4)  # repeated above and below; a whole mirror would put floor on the ceiling
_ANGLES = np.radians(np.arange(-89.75, 90, 0.5, dtype=np.float32))


class Sight:
    """The part of a level cube that a mounted camera sees, and stand-ins for the rest."""

    def __init__(self, camera: Camera, mount: Mount) -> None:
        self._camera, self._mount = camera, mount
        self._sees = Source(camera).sees  # with no body mask: the robot is shown as it is
        self._level = replace(Mount.from_rotation(mount.rotation), yaw=0).turn

    @cached_property
    def turn(self) -> np.ndarray:
        """(3, 3): from the cube's frame to the camera's.

        A wide lens looks at an upright edge of the cube. If it looked at a face, each of those
        beside it would be half its own mirror image, which misleads the network.
        """
        if not isinstance(self._camera, Fisheye):
            return self._mount.turn.T
        wide = np.ptp(self._outline[0]) > WIDE
        return (Mount(yaw=45 * wide).turn @ self._level).T

    def shown(self, rays: np.ndarray) -> np.ndarray:
        """The cube's (..., 3) rays in the camera's frame, each unseen one replaced."""
        rays = rays @ self.turn.T
        if self._camera.sees_all or (seen := self._sees(rays)).all():
            return rays
        x, y, z = (rays[~seen] @ self._level.T).T
        bearings, tops, bottoms = self._outline
        bearing = bearings[0] + _to_and_fro(np.arctan2(x, z) - bearings[0], np.ptp(bearings))
        top, bottom = (np.interp(bearing, bearings, edge) for edge in (tops, bottoms))
        dip = np.arctan2(y, np.hypot(x, z))
        beyond = dip - dip.clip(top, bottom)
        dip = dip - beyond - np.sign(beyond) * _to_and_fro(beyond, BAND)
        others = directions(bearing, dip.clip(top, bottom)) @ self._level
        rays[~seen] = mirrored_into(self._camera, others)  # for hollows in the outline
        return rays

    @cached_property
    def _outline(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Radians: the bearings ahead that are seen, and the least and most dip of each.

        They are taken as near the horizon as the view is broad, so that none holds floor alone.
        """
        seen = self._sees(directions(*np.meshgrid(_ANGLES, _ANGLES)) @ self._level)
        breadths = seen.sum(axis=1) * np.cos(_ANGLES)
        kept = seen[np.argmax((breadths >= 0.8 * breadths.max()) * np.cos(_ANGLES))]
        if kept.sum() < 2:
            raise DepthMasterError(
                f"nothing is imaged on the sensor of {self._camera}; check its centre"
            )
        seen = seen[:, kept]
        return _ANGLES[kept], _ANGLES[seen.argmax(0)], _ANGLES[::-1][seen[::-1].argmax(0)]


def mirrored_into(camera: Camera, rays: np.ndarray) -> np.ndarray:
    """The (..., 3) rays, with those that miss the sensor mirrored in its edges."""
    pixels, size = camera.project(rays), np.array([camera.width, camera.height], np.float32)
    outside, rays = ~camera.contains(pixels), rays.copy()
    mirrored = camera.unproject(_to_and_fro(pixels[outside] + 0.5, size) - 0.5)
    rays[outside] = np.where(np.isnan(mirrored), rays[outside], mirrored)
    return rays


def _to_and_fro(x: np.ndarray, end: np.ndarray | float) -> np.ndarray:
    """As between two mirrors, at 0 and at `end`."""
    return end - abs(x % (2 * end) - end)
