"""TensorRT for RTX builds real engines without a GPU. Running one needs a stand-in."""

import contextlib
import ctypes
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch

from depthmaster_core.arrays import to_device, to_host
from depthmaster_core.backends import selection, tensorrt
from depthmaster_core.backends.backend import EngineError
from depthmaster_core.backends.openvino import import_quietly
from depthmaster_core.backends.tensorrt import TensorRtBackend
from depthmaster_core.model.loading import load_model
from depthmaster_core.views import Layout
from recipe import REFERENCE

rtx = pytest.importorskip("tensorrt_rtx")
VERSIONS = ["cu12-10.3.0", "cu13-10.16.1.11", "cu13-11.4.0.106"]


class Transcript(rtx.ILogger):
    def __init__(self):
        super().__init__()
        self.lines = []

    def log(self, severity, message):
        self.lines += message.splitlines()


TRANSCRIPT = Transcript()  # TensorRT keeps the first logger for good


@pytest.mark.parametrize(
    ("design", "layout", "precision", "blocks"),
    [
        ("large", Layout.cube(9), "bf16", 10),
        ("small", Layout.single(12, 1.5), "fp16", 12),
    ],
)
def test_a_real_engine_builds_with_all_attention_fused(
    design, layout, precision, blocks, tiny, tmp_path, monkeypatch
):
    monkeypatch.setattr(tensorrt, "logger", lambda trt: TRANSCRIPT)
    TRANSCRIPT.lines.clear()
    model = load_model("small" if design == "small" else tiny)
    TensorRtBackend(rtx, "cuda", precision).build(model, layout, True, tmp_path / "engine")
    assert (tmp_path / "engine").stat().st_size > 1e6
    assert sum(line.startswith("Name: _gemm_mha") for line in TRANSCRIPT.lines) == blocks


class Recorded:
    """Forwards to a TensorRT object, and notes each use as (class.member, arguments or None)."""

    def __init__(self, target, uses):
        vars(self).update(_target=target, _uses=uses)

    def _name(self, member):
        kind = self._target if isinstance(self._target, type) else type(self._target)
        return f"{kind.__name__}.{member}"

    def __getattr__(self, member):
        value = getattr(self._target, member)
        if isinstance(value, type):
            return Recorded(value, self._uses)
        if callable(value):
            return lambda *arguments: self._called(member, value, arguments)
        if not isinstance(self._target, SimpleNamespace):
            self._uses.append((self._name(member), None))
        return value

    def __setattr__(self, member, value):
        self._uses.append((self._name(member), None))
        setattr(self._target, member, value)

    def __call__(self, *arguments):
        return self._called("__init__", self._target, arguments)

    def _called(self, member, function, arguments):
        arguments = [a._target if isinstance(a, Recorded) else a for a in arguments]
        self._uses.append((self._name(member), [type(a).__name__ for a in arguments]))
        result = function(*arguments)
        is_ours = re.fullmatch(
            r"I[A-Z]\w+|Builder|OnnxParser|Runtime|Logger", type(result).__name__
        )
        is_ours = is_ours and type(result).__name__ != "IHostMemory"
        return Recorded(result, self._uses) if is_ours else result


class Runtime:
    """Runs the exported graph with OpenVINO, on the memory at the addresses that it is given."""

    graph = names = None

    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, plan):
        return ICudaEngine() if len(plan) > 1e6 else None


class ICudaEngine:
    def __init__(self):
        self.ports = dict(
            zip(Runtime.names, (*Runtime.graph.inputs, *Runtime.graph.outputs), strict=True)
        )
        self.num_io_tensors = len(self.ports)

    def get_tensor_name(self, index):
        return sorted(self.ports)[index]

    def get_tensor_shape(self, name):
        return list(self.ports[name].shape)

    def create_execution_context(self):
        return IExecutionContext(self.ports)


class IExecutionContext:
    def __init__(self, ports):
        self.ports, self.arrays = ports, {}

    def set_tensor_address(self, name, address):
        port = self.ports[name]
        kind = np.ctypeslib.as_ctypes_type(port.element_type.to_dtype())
        self.arrays[name] = np.ctypeslib.as_array(
            ctypes.cast(address, ctypes.POINTER(kind)), port.shape
        )
        return True

    def execute_async_v3(self, stream):
        answers = Runtime.graph([self.arrays["views"]]).to_tuple()
        for name, answer in zip(Runtime.names[1:], answers, strict=True):
            self.arrays[name][...] = answer
        return True


@pytest.fixture(scope="module")
def session(tiny, tmp_path_factory):
    """Builds an engine, runs it, damages it and runs it again. Gives the answers and the uses."""
    cache, uses, export = tmp_path_factory.mktemp("cache"), [], tensorrt.export_onnx

    exported = tmp_path_factory.mktemp("exported")

    def export_for_both(inference, path):
        if not (exported / path.name).exists():  # once is slow enough
            export(inference, exported / path.name)
        shutil.copytree(exported, path.parent, dirs_exist_ok=True)
        graph = onnx.load(path, load_external_data=False).graph
        Runtime.names = [port.name for port in (*graph.input, *graph.output)]
        core = import_quietly("openvino").Core()
        Runtime.graph = core.compile_model(
            core.read_model(path), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
        )

    stream = SimpleNamespace(cuda_stream=7, wait_stream=lambda other: None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEPTHMASTER_CACHE", str(cache))
        patch.setattr(tensorrt, "export_onnx", export_for_both)
        for name, answer in {
            "Stream": stream,
            "current_stream": stream,
            "device": contextlib.nullcontext(),
            "get_device_name": "none",
            "get_device_capability": (8, 7),
        }.items():
            patch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
        module = SimpleNamespace(**vars(rtx) | {"Runtime": Runtime})
        rtx.Builder(TRANSCRIPT)
        backend = TensorRtBackend(Recorded(module, uses), "cpu", "auto")
        backend.upload = lambda views: to_device(views, "cpu")
        views, answers = backend.upload(np.load(REFERENCE / "tiny.npz")["view_rgb"]), []
        for damage in (False, True, False):
            engine = backend.engine(load_model(tiny), Layout(1, 3, 5), True)
            answers.append(engine(views))
            engine(0 * views)  # must not write over that answer
            if damage:
                next(cache.glob("*/engine")).write_bytes(b"stale")
    return answers, uses


def test_the_half_precision_graph_matches_the_authors_and_a_stale_engine_is_rebuilt(session):
    (answers, uses), reference = session, np.load(REFERENCE / "tiny.npz")
    for answer in answers:
        points = reference["view_points"] * reference["view_metric_scale"]
        np.testing.assert_allclose(to_host(answer.points), points, atol=0.003)
        np.testing.assert_allclose(to_host(answer.finite), reference["view_mask"], atol=0.003)
        assert np.median(np.abs(to_host(answer.normals) - reference["view_normal"])) < 0.003
    assert [name for name, _ in uses].count("Builder.build_serialized_network") == 2


@pytest.mark.parametrize("version", VERSIONS)
def test_every_call_fits_the_real_bindings(version, session, tmp_path):
    folder = Path(sys.prefix, "tensorrt", version)
    if not (folder.is_dir() and shutil.which("cc")):
        pytest.skip("needs a C compiler, and the bindings that `make test` installs")
    script, major = Path(__file__).with_name("tensorrt_signatures.py"), version[5:7]
    real = json.loads(
        subprocess.check_output(["/usr/bin/python3", script, folder, major, tmp_path])
    )
    only_on_failure = [("OnnxParser.num_errors", None), ("OnnxParser.get_error", ["int"])]
    assert "IExecutionContext.execute_async_v3" in dict(session[1])
    for name, arguments in session[1] + only_on_failure:
        assert name in real
        if arguments is not None:
            overloads = re.findall(rf"{name.split('.')[1]}\(self: [\w.]+(.*)\) ->", real[name])
            assert any(fits(arguments, overload) for overload in overloads), (name, overloads)


def fits(arguments, signature):
    spellings = {"int": "int|SupportsInt", "bytes": "[Bb]uffer", "Logger": "ILogger"}
    parameters = re.split(r", (?=\w+: )", signature)[1:]
    given, left = parameters[: len(arguments)], parameters[len(arguments) :]
    return (
        len(given) == len(arguments)
        and all(" = " in parameter for parameter in left)
        and all(
            re.search(rf": .*\b({spellings.get(a, a)})\b", p)
            for a, p in zip(arguments, given, strict=True)
        )
    )


def test_auto_takes_tensorrt_first_on_a_gpu_unless_it_is_too_old(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (8, 7))
    monkeypatch.setitem(sys.modules, "tensorrt", SimpleNamespace(__version__="10.16.1.11"))
    order = ["tensorrt on cuda in fp16", "torch on cuda in bf16", "torch on cuda in fp32"]
    assert list(map(str, selection.select_backends("auto", "cuda", "auto"))) == order
    monkeypatch.setitem(sys.modules, "tensorrt", SimpleNamespace(__version__="8.6.2"))
    assert list(map(str, selection.select_backends("auto", "cuda", "auto"))) == order[1:]
    with pytest.raises(EngineError, match="too old"):
        selection.select_backends("tensorrt", "auto", "auto")
