"""Pinhole cameras cut from a panorama or a wide lens, for what cannot use a range image."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from depthmaster_core.arrays import Array, Table, beside, derived
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer, Lookup
from depthmaster_core.canonical.sampler import Sampler
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.maps import Maps
from depthmaster_core.mount import Mount
from depthmaster_core.result import DepthResult

MAX_FOV, MAX_SIDE = 150, 8192


@dataclass(frozen=True)
class VirtualCamera:
    """direction: from the level body frame, so that a view is upright on a tilted camera.

    fov: degrees from its left edge to its right.
    size: its width and height.
    """

    direction: Mount = field(default_factory=Mount)
    fov: float = 90.0
    size: tuple[int, int] = (640, 480)

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", tuple(self.size))
        if not 1 <= self.fov <= MAX_FOV:
            raise DepthMasterError(
                f"a view's fov is {self.fov:g}, but must be from 1 to {MAX_FOV} degrees"
            )
        if len(self.size) != 2 or not all(1 <= side <= MAX_SIDE for side in self.size):
            raise DepthMasterError(
                f"a view's size is {self.size}, but must be a width and a height up to {MAX_SIDE}"
            )

    @property
    def camera(self) -> Pinhole:
        return Pinhole.centred(self.size[0] / 2 / math.tan(math.radians(self.fov / 2)), *self.size)

    def rotation(self, mount: Mount) -> np.ndarray:
        """(3, 3): from its optical frame to that of the real camera, which has that mount."""
        return mount.turn.T @ self.direction.turn

    def cut(self, result: DepthResult) -> DepthResult:
        """What this camera would have given. Black and unknown where the real one sees nothing."""
        if isinstance(result.camera, Pinhole):
            raise DepthMasterError(
                "virtual cameras are cut from a panorama or a whole fisheye, not from a pinhole"
            )
        maps = result.maps
        plans = _plans.setdefault(maps.canonicalizer, {})
        if self not in plans:
            plans[self] = _Plan(self.camera, self.rotation(result.mount), maps.canonicalizer)
        return result.redrawn(
            _CutMaps(maps.frame, maps.surface, maps.canonicalizer, plans[self]), self.direction
        )


class _Plan:
    """The tables of one virtual camera on one real one."""

    def __init__(self, camera: Pinhole, turn: np.ndarray, real: Canonicalizer) -> None:
        self.camera, self.turn, self.normal_turn = camera, turn, turn.T @ real.turn
        straight = camera.tabulated(camera.unproject)
        self.rays, self.forward = straight @ turn.T, straight[..., 2].copy()
        self.sampler = Sampler(real.source.camera, self.rays)
        self.lookups: dict[int, Lookup] = {}


_plans: WeakKeyDictionary[Canonicalizer, dict[VirtualCamera, _Plan]] = WeakKeyDictionary()


@dataclass(eq=False)
class _CutMaps(Maps):
    """Drawn straight from the network's views, so the full range image is never made."""

    plan: _Plan

    @property
    def camera(self) -> Camera:
        return self.plan.camera

    @cached_property
    def color(self) -> Array:
        return self.plan.sampler.picture(self.frame)

    def thinned_color(self, stride: int) -> Array:
        return self.color[::stride, ::stride]

    def unmasked_distance(self, stride: int = 1) -> Array:
        distance = super().unmasked_distance(stride)
        return distance * beside(distance, self.plan.forward)[::stride, ::stride]

    def range_along(self, rays: np.ndarray) -> Array:
        camera, turn = self.plan.camera, self.plan.turn

        def turned() -> np.ndarray:
            return np.where(camera.contains(camera.project(rays))[..., None], rays @ turn.T, np.nan)

        return super().range_along(derived(rays, (camera, turn.tobytes()), turned))

    @property
    def _turn(self) -> np.ndarray:
        return self.plan.normal_turn

    def _drawn(self, maps: Array, stride: int) -> Array:
        lookups = self.plan.lookups
        if stride not in lookups:
            rays = Table(self.plan.rays[::stride, ::stride])
            lookups[stride] = self.canonicalizer.plan_along(rays, self.surface.camera)
        return lookups[stride](maps)
