"""The `camera` setting that the node and the command line share: a projection, in words."""

import re
from functools import lru_cache
from pathlib import Path

from depthmaster_core.cameras.calibration_files import NoSizeError, load_camera, split_choice
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.cameras.dual_fisheye import DualFisheye
from depthmaster_core.cameras.equirect import Equirect, check_latitudes
from depthmaster_core.cameras.fisheye import USUAL_FOV, Fisheye, check_fov
from depthmaster_core.cameras.intrinsics import Intrinsics
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError

CHOICES = "pinhole, fisheye[:FOV], equirect[:TOP:BOTTOM], insta360, theta, or a calibration file"

_PRESETS = {"insta360": DualFisheye.insta360, "theta": DualFisheye.theta}
_NUMBER = r":\s*([-+]?\d+(?:\.\d*)?)\s*"
_FORMS = (
    r"(pinhole)(?::(?P<file>.+))?",
    rf"(fisheye)(?:{_NUMBER})?(?::(?P<file>.+))?",
    rf"(equirect)(?:{_NUMBER}{_NUMBER})?",
    rf"({'|'.join(_PRESETS)})",
    r"()(?P<file>.*)",
)


class CameraSetting:
    """One of `CHOICES`, for raw or `rectified` images.

    `pinhole:FILE` and `fisheye[:FOV]:FILE` say whether the file's lens is rectified or used whole.
    """

    def __init__(self, setting: str, rectified: bool = False) -> None:
        matches = (re.fullmatch(form, setting.strip(), re.I | re.S) for form in _FORMS)
        match = next(filter(None, matches))
        self._kind, self._path = match[1].lower(), match.groupdict().get("file")
        angles = match.groups()[1 : -1 if "file" in match.groupdict() else None]
        self._angles = [float(angle) for angle in angles if angle]
        self.rectified = rectified
        self.file: Path | None = None if self._path is None else split_choice(self._path)[0]
        self.needs_info = self._kind in ("pinhole", "fisheye") and not self.file
        self.calibration: Camera | None = None
        self._loaded = lru_cache(maxsize=4)(self._load)

        if self.file and not self.file.is_file():
            raise DepthMasterError(f"camera is {setting!r}, which is not {CHOICES}")
        if len(self._angles) == 1:
            check_fov(*self._angles)
        elif self._angles:
            check_latitudes(*self._angles)
        if self.file:
            try:
                self.calibration = self._load(None)
                self.calibration.check()
            except NoSizeError as error:
                self._kind = self._kind or ("fisheye" if error.is_wide else "pinhole")
        self.gives_range = self._kind != "pinhole" and not isinstance(self.calibration, Pinhole)

    def camera(self, width: int, height: int, reported: Pinhole | None = None) -> Camera | None:
        """The camera of such an image, or None if uncalibrated. A file outranks the driver.

        A calibration follows an image that was scaled since it was made, but not a cropped one.
        """
        if self._kind == "equirect":
            return Equirect(width, height, *self._angles)
        if self._kind in _PRESETS:
            return _PRESETS[self._kind](width, height)
        if self.file:
            known = self.calibration or self._loaded((width, height))
        elif reported:
            known = self._as_stated(reported)
        elif self._kind == "fisheye":
            raise DepthMasterError(
                "a fisheye needs a calibration, and has no CameraInfo; set the camera to its file"
            )
        else:
            return None
        if not known.has_shape(width, height):
            raise DepthMasterError(
                f"image is {width}x{height}, but the calibration has another shape, "
                f"{known.width}x{known.height}; calibrate the camera in the mode that you use"
            )
        return known.resized(width, height)

    def height_for(self, width: int) -> int:
        """Of an image that wide, with the camera's own shape."""
        if self.file:
            known = self.calibration or self._load(None)  # which says why it has no size
            return round(width * known.height / known.width)
        top, bottom = self._angles if len(self._angles) == 2 else (90, -90)
        return round(width * (top - bottom) / 360)

    def _load(self, size: tuple[int, int] | None) -> Camera:
        return self._as_stated(load_camera(str(self._path), self.rectified, size))

    def _as_stated(self, camera: Camera) -> Camera:
        if not self._kind:
            return camera
        if not isinstance(camera, Intrinsics):
            raise DepthMasterError(f"{self.file} has two lenses; name it without '{self._kind}:'")
        if self._kind == "pinhole":
            return camera.seen_as(Pinhole)
        usual = camera.fov if isinstance(camera, Fisheye) else USUAL_FOV
        return camera.seen_as(Fisheye, fov=self._angles[0] if self._angles else usual)
