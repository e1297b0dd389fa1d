"""One live camera, and what is remembered between its frames."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from depthmaster_core.arrays import Table
from depthmaster_core.backends.backend import Engine
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer
from depthmaster_core.canonical.choice import canonicalizer_for
from depthmaster_core.canonical.focal import HeldFocal
from depthmaster_core.canonical.source import Source
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.files import read_image
from depthmaster_core.limits import check_size
from depthmaster_core.maps import Maps
from depthmaster_core.mount import Mount
from depthmaster_core.result import DepthResult
from depthmaster_core.scale.anchors import Anchors
from depthmaster_core.scale.keeper import ScaleKeeper
from depthmaster_core.scale.settings import Scale, ScaleState

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator

BodyMask = np.ndarray | str | os.PathLike[str]


class Stream:
    """`camera`, `mount` and `scale` may be set between frames. For one thread at a time."""

    def __init__(
        self,
        estimator: "DepthEstimator",
        camera: Camera | None,
        mount: Mount | None,
        body_mask: BodyMask | None,
        size: tuple[int, int] | None,
        scale: Scale | None,
    ) -> None:
        if size is not None:
            if len(size) != 2 or not min(size) >= 1:
                raise DepthMasterError(f"size is {size}, but must be a width and a height")
            check_size(*size, name="size")
        self.camera, self.mount, self.scale = camera, mount or Mount(), scale or Scale()
        self._keeper = ScaleKeeper(self.scale)
        self.estimated_focal: float | None = None  # in the frame's pixels, if there is no camera
        self._estimator, self._size = estimator, size and (int(size[0]), int(size[1]))
        self._body = None if body_mask is None else Table(_body(body_mask))
        self._planned_for: tuple[Source, bool] | None = None

    def prepare(self, width: int, height: int) -> None:
        """Build the tables and the engine for frames of that size, ahead of the first."""
        self._plan(width, height)[0].lookup(1)

    def __call__(
        self,
        rgb: np.ndarray,
        stamp: float | None = None,
        anchors: Anchors | np.ndarray | None = None,
        done: Callable[[str], None] = lambda stage: None,
    ) -> DepthResult:
        """rgb: (H, W, 3) uint8. stamp: seconds. `done` is told of each stage as it ends."""
        width, height = _size_of(rgb)
        canonicalizer, engine = self._plan(width, height)
        frame = self._estimator.backend.upload(rgb)
        views = canonicalizer.sample(frame)
        done("sample")
        prediction = engine(views)
        done("network")
        surface = canonicalizer.restore(prediction.without_faults(), self._hold)
        if self.camera is None and self._hold.focal:
            self.estimated_focal = surface.camera.resized(width, height).pixels_per_radian
        maps = Maps(frame, surface, canonicalizer)
        result = DepthResult(maps, rgb, self._estimator.normals, self.mount, ScaleState())
        self._keeper.settings = self.scale
        state = self._keeper.update(result, stamp, anchors)
        result = result.scaled(state.factor)
        result.scale = state
        done("blend")
        return result

    def _plan(self, width: int, height: int) -> tuple[Canonicalizer, Engine]:
        """Both are held here, so that no number of other cameras can push them out of a cache."""
        camera, estimator = self.camera, self._estimator
        check_size(width, height)
        if camera and (camera.width, camera.height) != (width, height):
            raise DepthMasterError(
                f"image is {width}x{height}, but its camera is {camera.width}x{camera.height}; "
                "if the image was only scaled, pass camera.resized(width, height)"
            )
        source = Source(camera or Pinhole.centred(width, width, height), self.mount, self._body)
        if self._planned_for != (source, bool(camera)):
            source.camera.check()
            size, config = self._size or (width, height), estimator.model.network.config
            canonicalizer = canonicalizer_for(source, size, bool(camera), estimator.tokens, config)
            self._planned = canonicalizer, estimator.engine(canonicalizer.layout)
            self._planned_for = source, bool(camera)
            self._hold, self.estimated_focal = HeldFocal(), None
        return self._planned


def _size_of(rgb: np.ndarray) -> tuple[int, int]:
    is_array = isinstance(rgb, np.ndarray)
    if not is_array or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,) or not rgb.size:
        given = f"{rgb.dtype} of shape {rgb.shape}" if is_array else type(rgb).__name__
        raise DepthMasterError(f"the image must be an (H, W, 3) uint8 RGB array, not {given}")
    return rgb.shape[1], rgb.shape[0]


def _body(mask: BodyMask) -> np.ndarray:
    """(h, w) bool: where a picture is light, or a mask of zeros and ones is one."""
    picture = mask if isinstance(mask, np.ndarray) else read_image(Path(mask).expanduser())
    if picture.ndim not in (2, 3) or not picture.size:
        raise DepthMasterError(f"the body mask must be an (H, W) picture, not {picture.shape}")
    lightness = np.atleast_3d(picture)[..., :3].max(axis=-1)
    body = lightness > (127 if lightness.max() > 1 else 0.5)
    if body.all():
        raise DepthMasterError("the body mask hides everything; paint the robot white on black")
    return body
