"""The `camera` setting that the node and the command line share."""

from depthmaster_core.cameras.calibration_files import load_camera, split_choice
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError


class CameraSetting:
    """`pinhole`, `equirect`, or the path of a calibration file, for raw or `rectified` images."""

    def __init__(self, setting: str, rectified: bool = False) -> None:
        self.is_panorama = setting.lower() == "equirect"
        self.rectified = rectified
        self.calibration = None
        if setting.lower() not in ("pinhole", "equirect"):
            if not split_choice(setting)[0].is_file():
                raise DepthMasterError(
                    f"camera is {setting!r}, which is not pinhole, equirect or a calibration file"
                )
            self.calibration = load_camera(setting, rectified)
        self.gives_range = self.is_panorama
        self.needs_info = not self.is_panorama and self.calibration is None

    def camera(
        self, width: int, height: int, reported: Pinhole | None = None
    ) -> Pinhole | Equirect | None:
        """The camera of such an image, or None if uncalibrated. A file outranks the driver.

        A calibration follows an image that was scaled since it was made, but not a cropped one.
        """
        if self.is_panorama:
            return Equirect(width, height)
        known = self.calibration or reported
        if known is None:
            return None
        if abs(width * known.height - height * known.width) > max(known.width, known.height):
            raise DepthMasterError(
                f"image is {width}x{height}, but the calibration has another shape, "
                f"{known.width}x{known.height}; calibrate the camera in the mode that you use"
            )
        return known.resized(width, height)
