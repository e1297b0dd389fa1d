import logging
from dataclasses import replace

import numpy as np
import pytest

from depthmaster_core import DepthEstimator, DepthMasterError, Equirect
from depthmaster_core.backends import openvino
from depthmaster_core.backends.backend import EngineRefused
from depthmaster_core.backends.pytorch import TorchBackend
from depthmaster_core.backends.verification import verify
from depthmaster_core.model.loading import load_model
from depthmaster_core.scene import room
from depthmaster_core.views import Layout


def with_one_nan(field):
    field = field.copy()
    field[0, 3, 3] = np.nan
    return field


def one_face_doubled(points):
    return points * np.float32([1, 1, 2, 1, 1, 1])[:, None, None, None]


@pytest.mark.parametrize(
    ("field", "fault", "cause"),
    [
        ("points", lambda points: 1.05 * points, r"points output is off by \d"),
        ("points", one_face_doubled, "points output is off by 0.0% at the median"),
        ("points", with_one_nan, "points output is not finite"),
        ("finite", lambda finite: 1 - finite, "sky output"),
        ("finite", with_one_nan, "sky output is not finite"),
    ],
)
def test_each_kind_of_fault_is_refused(small, field, fault, cause):
    layout = Layout.cube(16)
    sound = small.backend.engine(small.model, layout, False)
    verify(small.backend, sound, small.model, layout, False)

    def faulty(views):
        found = sound(views)
        return replace(found, **{field: fault(getattr(found, field))})

    with pytest.raises(EngineRefused, match=cause):
        verify(small.backend, faulty, small.model, layout, False)


def test_weights_that_overflow_in_half_precision_are_refused():
    model, layout = load_model("small"), Layout.single(16, 1)
    TorchBackend("cpu", "fp16").engine(model, layout, False)
    model.network.backbone.blocks[3].fc1.bias += 1e5
    with pytest.raises(EngineRefused, match="not finite"):
        TorchBackend("cpu", "fp16").engine(model, layout, False)


def test_a_miscompiled_engine_is_never_used_kept_or_built_twice(
    tiny, tmp_path, monkeypatch, caplog
):
    builds, export = [], openvino.export_onnx

    def miscompile(inference, path):
        builds.append(path)
        hook = inference.network.scale_head.register_forward_hook(lambda _, __, log: log + 0.2)
        export(inference, path)
        hook.remove()

    monkeypatch.setenv("DEPTHMASTER_CACHE", str(tmp_path))
    monkeypatch.setattr(openvino, "export_onnx", miscompile)
    caplog.set_level(logging.WARNING)
    frame = room().render(Equirect(64, 32))[0], Equirect(64, 32)
    auto, exact = (
        DepthEstimator(tiny, name, "cpu", "fp32", tokens=4) for name in ("auto", "torch")
    )
    np.testing.assert_array_equal(
        auto(*frame).unmasked_distance(), exact(*frame).unmasked_distance()
    )
    assert "disagrees with PyTorch" in caplog.text and "moving on to torch" in caplog.text
    assert auto.backend.name == "torch" and not list(tmp_path.glob("*/engine"))
    with pytest.raises(DepthMasterError, match=r"openvino on cpu in fp32 disagrees.*delete"):
        DepthEstimator(tiny, "openvino", "cpu", "fp32", tokens=4)(*frame)
    assert len(builds) == 1
