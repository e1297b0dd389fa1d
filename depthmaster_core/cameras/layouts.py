"""Where each tool keeps the numbers of one camera. Values are text, under lower-case keys."""

from typing import Any

from depthmaster_core.cameras.calibration import Calibration, named_lens
from depthmaster_core.cameras.lens import (
    DoubleSphere,
    Equidistant,
    ExtendedUnified,
    Lens,
    Mei,
    RadialTangential,
)
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError

Size = tuple[int, int]

# For each model: its lens, and the names of that one's coefficients.
_BY_NAME: dict[str, tuple[type[Lens] | None, str]] = {
    "pinhole": (None, ""),
    "pinhole-radtan8": (RadialTangential, "k1 k2 p1 p2 k3 k4 k5 k6"),
    "kb4": (Equidistant, "k1 k2 k3 k4"),
    "ds": (DoubleSphere, "xi alpha"),
    "eucm": (ExtendedUnified, "alpha beta"),
    "ucm": (ExtendedUnified, "alpha"),
    "mei": (Mei, "xi k1 k2 p1 p2"),
}
# For each model: its lens, and how many of that one's coefficients come first in `intrinsics`.
_KALIBR: dict[str, tuple[type[Lens] | None, int]] = {
    "pinhole": (None, 0),
    "omni": (Mei, 1),
    "ds": (DoubleSphere, 2),
    "eucm": (ExtendedUnified, 2),
}
# For each model: its lens, and its names for the coefficients and for fx, fy, cx and cy.
_CAMODOCAL: dict[str, tuple[type[Lens], str, str]] = {
    "pinhole": (RadialTangential, "k1 k2 p1 p2", "fx fy cx cy"),
    "kannala_brandt": (Equidistant, "k2 k3 k4 k5", "mu mv u0 v0"),
    "mei": (Mei, "xi k1 k2 p1 p2", "gamma1 gamma2 u0 v0"),
}


def read_camera(entry: Any, size: Size, rectified: bool) -> Pinhole:
    if "camera_type" in entry:  # Basalt
        camera = _named(entry["camera_type"], entry["intrinsics"], size)
    elif "cam_params" in entry:  # Depth Any Camera
        camera = _named(entry["cam_params"]["camera_model"], entry["cam_params"], size)
    elif "projection_parameters" in entry:
        camera = _camodocal(entry, size)
    elif "intrinsics" in entry:
        camera = _kalibr(entry, size)
    else:
        camera = _matrices(entry, size, rectified)
    return camera.rectified() if rectified else camera


def _matrices(file: Any, size: Size, rectified: bool) -> Pinhole:
    """ROS's layout, and OpenCV's, which has no fixed names."""
    k, p = numbers(file["camera_matrix"]), numbers(file.get("projection_matrix", []))
    coefficients = file["dist_coeffs" if "dist_coeffs" in file else "distortion_coefficients"]
    d, model = numbers(coefficients), file.get("distortion_model") or file.get("camera_model")
    if "xi" in file:  # OpenCV's omnidir
        (xi,) = [float(file["xi"])] if isinstance(file["xi"], str) else numbers(file["xi"])
        plain = Calibration(*size, k, "", (), p).camera(False)
        return Pinhole(plain.fx, plain.fy, plain.cx, plain.cy, *size, Mei((xi, *d)))
    if not model:
        # OpenCV's matrices state their type. Only its fisheye calibration gives four coefficients.
        from_opencv = isinstance(coefficients, dict) and "dt" in coefficients
        is_fisheye = float(file.get("fisheye_model", from_opencv and len(d) == 4))
        model = "equidistant" if is_fisheye else "plumb_bob"
    return Calibration(*size, k, str(model), d, p).camera(rectified)


def _kalibr(camera: Any, size: Size) -> Pinhole:
    name, values = camera["camera_model"], numbers(camera["intrinsics"])
    kind, count = _model(name, _KALIBR)
    if len(values) != count + 4:
        raise DepthMasterError(f"a {name} camera has {count + 4} intrinsics, not {len(values)}")
    coefficients, (fx, fy, cx, cy) = values[:count], values[count:]
    model = camera["distortion_model"] if kind is None else camera.get("distortion_model", "none")
    plain = model.strip().lower() == "none"
    lens = named_lens(
        model,
        numbers(camera.get("distortion_coeffs", []) if plain else camera["distortion_coeffs"]),
    )
    if kind is Mei and isinstance(lens, RadialTangential):
        coefficients += lens.coefficients
    elif kind and lens:
        raise DepthMasterError(f"a {name} camera cannot have {model} distortion")
    return Pinhole(fx, fy, cx, cy, *size, kind(tuple(coefficients)) if kind else lens)


def _named(model: str, values: Any, size: Size) -> Pinhole:
    kind, names = _model(model, _BY_NAME)
    (fx, fy, cx, cy), coefficients = _values(values, "fx fy cx cy"), _values(values, names)
    if model.strip().lower() == "ucm":
        coefficients += (1.0,)
    return Pinhole(fx, fy, cx, cy, *size, kind(coefficients) if kind else None)


def _camodocal(file: Any, size: Size) -> Pinhole:
    kind, names, matrix = _model(file["model_type"], _CAMODOCAL)
    values: dict[str, str] = {}
    for part in ("mirror", "distortion", "projection"):
        values |= file.get(f"{part}_parameters", {})
    fx, fy, cx, cy = _values(values, matrix)
    return Pinhole(fx, fy, cx, cy, *size, kind(_values(values, names)))


def _model(name: str, models: dict[str, Any]) -> Any:
    if str(name).strip().lower() not in models:
        raise DepthMasterError(f"its camera model {name!r} is not one of {', '.join(models)}")
    return models[name.strip().lower()]


def _values(values: Any, names: str) -> tuple[float, ...]:
    return tuple(float(values[name]) for name in names.split())


def numbers(matrix: Any) -> list[float]:
    """Of a list, or of a matrix that keeps one under `data`."""
    values = matrix["data"] if isinstance(matrix, dict) else matrix
    if not isinstance(values, list):
        raise ValueError(f"{values!r} should be a list of numbers")
    return [float(value) for value in values]
