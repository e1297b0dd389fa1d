"""The path that a frame takes on a GPU. Without one, its tensors are on the CPU, under guard."""

import re
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import lenses
from depthmaster_core import (
    DepthEstimator,
    Equirect,
    Mount,
    Pinhole,
    RadialTangential,
    VirtualCamera,
)
from depthmaster_core.arrays import to_device, to_host
from depthmaster_core.backends import pytorch
from depthmaster_core.model.loading import load_model
from depthmaster_core.model.network import Inference
from depthmaster_core.model.precision import converted
from depthmaster_core.products.cloud import point_cloud
from depthmaster_core.scene import room
from depthmaster_core.views import Layout

CAMERAS = {
    "panorama": Equirect(1024, 512),
    "photo": Pinhole.centred(300, 400, 300),
    "enlarged": Pinhole.centred(60, 80, 60),
    "distorted": Pinhole(300, 310, 190, 160, 400, 300, RadialTangential((0.2, 0, 0, 0))),
    "uncalibrated": Pinhole.centred(300, 400, 300),
}


class Transfers(TorchFunctionMode):
    """Lists what crosses between host and device, and refuses what would fail on a real one."""

    def __init__(self):
        super().__init__()
        self.up, self.down = [], []

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function is torch.tensor:
            self.up.append(arguments[0])
        elif function is torch.Tensor.numpy:
            self.down.append(arguments[0])
        else:
            assert function is not torch.Tensor.__array__
            assert not any(
                isinstance(leaf, np.ndarray) for leaf in tree_leaves((arguments, options))
            )
        if function in (torch.arange, torch.empty, torch.zeros, torch.ones, torch.full):
            assert "device" in (options or {})
        return function(*arguments, **options or {})


def holding_tensors(model):
    estimator = DepthEstimator(model, "torch", "cpu", tokens=64, normals=True)
    estimator.backend.upload = lambda image: to_device(image, "cpu")
    return estimator


def frame(name):
    return room(roof=False).render(CAMERAS[name])[0], None if name == "uncalibrated" else CAMERAS[
        name
    ]


def assert_alike(found, expected, tolerance):
    for name in ("distance", "range", "points", "normals", "color", "sky"):
        a, b = (getattr(result, name) for result in (found, expected))
        assert isinstance(a, np.ndarray) and (a.shape, a.dtype) == (b.shape, b.dtype), name
        slack = {"color": 1, "normals": 10 * tolerance}.get(name, tolerance)
        close = np.isclose(a.astype(float), b, rtol=tolerance, atol=slack, equal_nan=True)
        assert close.mean() > 0.95, name
    for options in ({"edge_tolerance": 0.3}, {"max_points": 3000}):
        a, b = (point_cloud(result, **options) for result in (found, expected))
        assert len(a) == pytest.approx(len(b), rel=0.05)
        for field in a.dtype.names:
            assert a[field].mean() == pytest.approx(b[field].mean(), rel=0.03, abs=0.05), field


@pytest.mark.parametrize("name", CAMERAS)
def test_tensors_give_what_arrays_give(name):
    expected = DepthEstimator("small", "torch", "cpu", tokens=64, normals=True)(*frame(name))
    estimator = holding_tensors("small")
    estimator(*frame(name))
    with Transfers():
        assert_alike(estimator(*frame(name)), expected, 0.02)


@pytest.mark.parametrize("name", CAMERAS)
def test_a_frame_goes_up_once_and_only_what_is_read_comes_down(name):
    estimator, (rgb, camera) = holding_tensors("small"), frame(name)

    def answer():
        result = estimator(rgb, camera)
        return result.distance, point_cloud(result, max_points=3000)

    answer()  # the first frame also uploads the tables
    with Transfers() as transfers:
        distance, cloud = answer()
    assert [(array.shape, array.dtype) for array in transfers.up] == [(rgb.shape, np.uint8)]
    fitted = [] if name == "panorama" else [(64 * 64, 4)]
    assert [t.shape for t in transfers.down] == [*fitted, distance.shape, (len(cloud), 4)]


@pytest.mark.parametrize("name", ["barrel", "MEI"])
def test_mounted_masked_and_virtual_cameras_stay_on_the_device(name):
    camera, mount, rays = lenses.CAMERAS[name], Mount(160, 10, 20), CAMERAS["enlarged"].rays()
    rgb, body = room(roof=False).render(CAMERAS["photo"].resized(320, 240))[0], np.tri(24, 32, -16)

    def answer(stream):
        result = stream(rgb, stamp=0).scaled(2)
        if not isinstance(camera, Pinhole):
            result = VirtualCamera(Mount(yaw=70), size=(80, 60)).cut(result)
        return result, result.thinned(500, 0.1).range, to_host(result.maps.range_along(rays))

    on_cpu = DepthEstimator("small", "torch", "cpu", tokens=64, normals=True)
    expected = answer(on_cpu.stream(camera, mount, body, (160, 120)))
    stream = holding_tensors("small").stream(camera, mount, body, (160, 120))
    assert_alike(answer(stream)[0], expected[0], 0.02)
    with Transfers() as transfers:
        found = answer(stream)
        assert_alike(found[0], expected[0], 0.02)
    assert [array.shape for array in transfers.up] == [rgb.shape]
    np.testing.assert_allclose(found[2], expected[2], rtol=0.1)


@pytest.mark.parametrize("layout", [Layout.cube(4), Layout.single(6, 1.5)])
@pytest.mark.parametrize("design", ["large", "small"])
def test_the_network_can_be_captured_in_a_graph(design, layout, tiny):
    """Capture fails on a copy from the host, or on a value that is read back."""

    class OnDevice(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            assert not re.search("lift_fresh|local_scalar|nonzero", str(operator))
            return operator(*arguments, **options or {})

    network = load_model("small" if design == "small" else tiny).network
    inference = Inference(converted(network, "cpu", torch.bfloat16, torch.bfloat16), layout, True)
    views = torch.zeros(layout.shape, dtype=torch.uint8)
    with Transfers() as transfers, OnDevice():
        assert {field.dtype for field in inference(views)} == {torch.float32}
    assert not transfers.up


@pytest.mark.parametrize("has_compiler", [True, False])
def test_blocks_and_heads_compile_whole_or_run_as_they_are(has_compiler, tiny, monkeypatch, caplog):
    graphs = []

    def compiler(graph, _):
        if not has_compiler:
            raise RuntimeError("no C compiler")
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=compiler))
    monkeypatch.setattr(pytorch, "CudaGraph", lambda forward, views: forward(views))
    network = converted(load_model(tiny).network, "cpu", torch.bfloat16, torch.bfloat16)
    inference = Inference(network, Layout.cube(4), False)
    views = torch.full(inference.layout.shape, 99, dtype=torch.uint8)
    torch.testing.assert_close(pytorch._fused_graph(inference, views), inference(views))
    assert len(graphs) == 4 * has_compiler  # three kinds of block, and the head
    assert ("no C compiler" in caplog.text) != has_compiler
    assert not any("forward" in vars(part) for part in network.modules())


@pytest.mark.gpu
@pytest.mark.parametrize("name", CAMERAS)
@pytest.mark.parametrize("backend", ["torch", "tensorrt"])
def test_a_real_gpu_gives_what_the_cpu_gives(backend, name, small):
    if not find_spec(backend):
        pytest.skip("TensorRT is not installed")
    estimator, (rgb, camera) = DepthEstimator("small", backend, "cuda", normals=True), frame(name)
    result = estimator(rgb, camera)
    estimator(255 - rgb, camera)  # must not write over the first answer
    assert result.maps.distance().is_cuda
    assert_alike(result, small(rgb, camera), 0.03)
