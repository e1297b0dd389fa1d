"""int8 for OpenVINO, in only those layers that bear it.

Those are the linear layers that follow a norm, and the head's fusion convolutions. The inputs of
the others have outliers, and quantising every layer raises `small`'s error by half or more.
"""

from typing import Any

import numpy as np

from depthmaster_core.backends.verification import probe
from depthmaster_core.model.config import ModelConfig
from depthmaster_core.views import Layout

_LOOKS = ((1, 1.0, 2), (-1, 0.6, 6), (1, 1.2, 12), (-1, 1.0, 24))  # mirror, gain and noise


def quantized(nncf: Any, graph: Any, config: ModelConfig, layout: Layout) -> Any:
    """The OpenVINO model, calibrated on generated views."""
    views, rng = probe(layout), np.random.default_rng(0)
    samples = [
        (gain * views[:, :, ::mirror] + rng.normal(0, noise, views.shape))
        .clip(0, 255)
        .astype(np.uint8)
        for mirror, gain, noise in _LOOKS
    ]
    width, fused = config.width, config.head_width
    bearing = {(width, 3 * width), (width, int(width * config.mlp_ratio)), (fused, fused, 3, 3)}
    others = [
        layer.friendly_name
        for layer in graph.get_ops()
        if layer.get_type_name() in ("MatMul", "Convolution")
        and tuple(layer.get_input_shape(1)) not in bearing
    ]
    untouched = ["Add", "Multiply", "Interpolate", "ConvolutionBackpropData"]
    return nncf.quantize(
        graph,
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER,
        ignored_scope=nncf.IgnoredScope(names=others, types=untouched, validate=False),
    )
