"""Which canonicalizer serves which camera."""

from functools import lru_cache

from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.canonical.canonicalizer import Canonicalizer
from depthmaster_core.canonical.cube import CubeCanonicalizer
from depthmaster_core.canonical.photo import PhotoCanonicalizer
from depthmaster_core.canonical.source import Source
from depthmaster_core.canonical.whole import WholeCanonicalizer
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.config import ModelConfig


@lru_cache(maxsize=4)
def canonicalizer_for(
    source: Source, size: tuple[int, int], calibrated: bool, tokens: int, config: ModelConfig
) -> Canonicalizer:
    """`size` is the width and height of the results."""
    if isinstance(source.camera, Equirect) and not source.camera.has_shape(*size):
        raise DepthMasterError(
            f"size is {size[0]}x{size[1]}, but a panorama must keep its shape, "
            f"{source.camera.width}x{source.camera.height}"
        )
    output = source.camera.resized(*size)
    if isinstance(output, Pinhole):
        shifted = config.output == "points"
        return PhotoCanonicalizer(source, tokens, output.rectified(), calibrated, shifted)
    kind = CubeCanonicalizer if config.panorama == "cube" else WholeCanonicalizer
    return kind(source, tokens, output)
