"""Results for scenes of boxes, as a network would give them that is right unless it is spoiled."""

import numpy as np

from depthmaster_core import DepthResult, Equidistant, Equirect, Fisheye, Mount, Pinhole
from depthmaster_core.canonical.canonicalizer import Surface
from depthmaster_core.canonical.choice import canonicalizer_for
from depthmaster_core.canonical.source import Source
from depthmaster_core.maps import Maps
from depthmaster_core.model.config import PRESETS
from depthmaster_core.scale.settings import ScaleState
from depthmaster_core.scene import Box

GREY = (0.5, 0.5, 0.5)
FLOOR = Box((-60, 60), (-1, 0), (-60, 60), GREY)
PANORAMA, PHOTO = Equirect(512, 256), Pinhole.centred(160, 320, 240)  # 90° across
FISHEYE = Fisheye(95, 95, 159.5, 159.5, 320, 320, Equidistant((0, 0, 0, 0)))
LEVEL = Mount()


def perfect_result(
    scene, camera, mount=LEVEL, eye=(0, 0, 0), spoil=None, rgb=None, tokens=324, body=None
):
    """`spoil(ranges, points)` may change the (V, h, w) ranges, given points in the scene's axes."""
    size = camera.width, camera.height
    views = canonicalizer_for(Source(camera, mount, body), size, True, tokens, PRESETS["small"])
    ones = np.ones(views.layout.shape[:3], np.float32)
    per_metre = views.points(Surface(camera, ones, None)) @ (mount.turn @ views.turn).T
    length = np.linalg.norm(per_metre, axis=-1)
    rays = per_metre / length[..., None]
    ranges = scene.range(rays, eye)
    if spoil:
        spoil(ranges, rays * np.minimum(ranges, 1e6)[..., None])
    sky = np.isinf(ranges)
    surface = Surface(camera, np.where(sky, 50, ranges) / length, ones - sky)
    rgb = np.zeros((*size[::-1], 3), np.uint8) if rgb is None else rgb
    return DepthResult(Maps(rgb, surface, views), rgb, False, mount, ScaleState())
