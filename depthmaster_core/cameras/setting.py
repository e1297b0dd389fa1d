"""The `camera` setting that the node and the command line share."""

from pathlib import Path

from depthmaster_core.cameras.calibration import fitted, load_camera
from depthmaster_core.cameras.equirect import Equirect
from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_core.errors import DepthMasterError


class CameraSetting:
    """`pinhole`, `equirect`, or the path of a calibration file."""

    def __init__(self, setting: str) -> None:
        self.is_panorama = setting.lower() == "equirect"
        self.calibration = None
        if setting.lower() not in ("pinhole", "equirect"):
            if not Path(setting).expanduser().is_file():
                raise DepthMasterError(
                    f"camera is {setting!r}, which is not pinhole, equirect or a calibration file"
                )
            self.calibration = load_camera(setting)

    def camera(
        self, width: int, height: int, reported: Pinhole | None = None
    ) -> Pinhole | Equirect | None:
        """The camera of such an image, or None if uncalibrated. A file outranks the driver."""
        if self.is_panorama:
            return Equirect(width, height)
        calibration = self.calibration or reported
        return fitted(calibration, width, height) if calibration else None
