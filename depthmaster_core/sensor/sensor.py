"""One camera's messages to measurements."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from depthmaster_core.cameras.calibration import from_camera_info
from depthmaster_core.cameras.setting import CameraSetting
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.messages.reading import frame_of, nanoseconds, to_points, to_rgb
from depthmaster_core.messages.transforms import moved
from depthmaster_core.mount import Mount
from depthmaster_core.result import DepthResult
from depthmaster_core.scale.anchors import Anchors, cone_points
from depthmaster_core.scale.settings import ScaleState
from depthmaster_core.sensor.measurement import Measurement, own_frames
from depthmaster_core.sensor.settings import Settings
from depthmaster_core.sensor.topics import output_topics

if TYPE_CHECKING:
    from depthmaster_core.estimator import DepthEstimator
    from depthmaster_core.stream import Stream

# A frame's (4, 4) pose in another, at a time in nanoseconds. Raises DepthMasterError.
Lookup = Callable[[str, str, int], np.ndarray]

ANCHORS_KEPT = 20  # a 360° camera's frame may come half a second after the scan of its moment
TREMOR = 0.003  # radians: a smaller turn in TF is not worth new sampling tables
FLAT = 2  # levels of 255 within which a frame shows nothing


def open_stream(estimator: "DepthEstimator", settings: Settings) -> "Stream":
    """With all but the camera, which may differ from frame to frame."""
    mask = settings["body_mask"] or None
    return estimator.stream(None, settings.mount, mask, settings.size, settings.scale)


def measured(
    stream: "Stream", rgb: np.ndarray, stamp: float | None = None, anchors: Anchors | None = None
) -> DepthResult:
    """The stream's result, unless it would be invented or empty."""
    if _is_flat(rgb[::32, ::32]) and _is_flat(rgb):  # The network would see a room in it.
        raise DepthMasterError("it is all one colour; is the camera covered, or still starting?")
    result = stream(rgb, stamp, anchors)
    if result.is_unknown:  # An empty cloud would tell a costmap that the way is clear.
        raise DepthMasterError("the model found no surface in it")
    return result


def _is_flat(rgb: np.ndarray) -> bool:
    return bool(np.ptp(rgb, axis=(0, 1)).max() <= FLAT)


class Sensor:
    """`settings` may be replaced, and `hear` called, while another thread measures."""

    def __init__(
        self, estimator: "DepthEstimator", settings: Settings, camera: CameraSetting, lookup: Lookup
    ) -> None:
        self.settings, self.camera = settings, camera
        self.topics = output_topics(settings, camera.gives_range, estimator.normals)
        self._heard: deque[Any] = deque(maxlen=ANCHORS_KEPT)
        self.calibration = "not yet known"
        self._stream, self._lookup = open_stream(estimator, settings), lookup
        self._scale, self._no_anchors = ScaleState(), ""
        self._stamp, self._out_of_order = -1, 0

    def hear(self, anchors: Any) -> None:
        """anchors: a LaserScan, PointCloud2 or Range."""
        self._heard.append(anchors)

    def measure(self, image: Any, info: Any = None) -> Measurement:
        """image: an Image or CompressedImage. info: the CameraInfo, if there is one."""
        settings, stream, rgb = self.settings, self._stream, to_rgb(image)
        stamp = max(0, nanoseconds(image.header) + round(settings["stamp_offset"] * 1e9))
        if stamp >= 2**31 * 10**9:
            raise DepthMasterError("stamp_offset takes its stamp past the last that ROS can hold")
        frame = settings["frame_id"].lstrip("/") or frame_of(image.header)
        frame = frame or f"{settings.name or 'camera'}_optical_frame"
        reported = from_camera_info(info, self.camera.rectified) if info else None
        stream.camera = self.camera.camera(rgb.shape[1], rgb.shape[0], reported)
        stream.mount, stream.scale = self._mount(settings, frame, stamp), settings.scale
        self.calibration = "known" if stream.camera else "none; the focal length is estimated"

        result = measured(stream, rgb, stamp / 1e9, self._anchors(settings, frame, stamp))
        self._out_of_order += stamp <= self._stamp
        self._stamp = stamp
        self._scale = result.scale
        return Measurement(stamp, frame, result, settings)

    @property
    def warning(self) -> str:
        """Why the metres are less sure than they were meant to be, if they are."""
        reason = self._no_anchors or self._scale.reason
        return f"the scale is not anchored: {reason}" if self._scale.lost else ""

    def figures(self) -> dict[str, str]:
        """For diagnostics."""
        mount, focal = self._stream.mount, self._stream.estimated_focal
        figures = {
            "calibration": self.calibration,
            "estimated focal length (px)": f"{focal:.1f}" if focal else "",
            "roll, pitch, yaw": f"{mount.roll:.1f}, {mount.pitch:.1f}, {mount.yaw:.1f}",
            "scale": f"{self._scale.factor:.3f}",
            "scale from": self._scale.source,
            "anchor declined": self._no_anchors or self._scale.reason,
            "stamps that did not advance": str(self._out_of_order or ""),
        }
        return {name: value for name, value in figures.items() if value}

    def _mount(self, settings: Settings, frame: str, stamp: int) -> Mount:
        if not settings["base_frame"]:
            return settings.mount
        rotation = self._lookup(frame, settings["base_frame"].lstrip("/"), stamp)[:3, :3]
        still = np.abs(rotation - self._stream.mount.rotation).max() < TREMOR
        return self._stream.mount if still else Mount.from_rotation(rotation)

    def _anchors(self, settings: Settings, frame: str, stamp: int) -> Anchors | None:
        """Those nearest in time, in the camera's frame. The stream declines them if stale."""
        if not settings["anchors"]:
            return None
        try:
            if not (heard := list(self._heard)):
                raise DepthMasterError(f"nothing has come on {settings['anchors']}")
            message = min(heard, key=lambda message: abs(nanoseconds(message.header) - stamp))
            source = frame_of(message.header)
            known = own_frames(frame, self._stream.mount, settings) | {frame: np.eye(4)}
            pose = known[source] if source in known else self._lookup(source, frame, stamp)
            points, self._no_anchors = to_points(message), ""
        except DepthMasterError as error:
            self._no_anchors = str(error)
            return Anchors(np.zeros((0, 3)))
        if echo := hasattr(message, "range") and len(points) > 0:
            points = cone_points(message.range, message.field_of_view)
        return Anchors(moved(points, pose), nanoseconds(message.header) / 1e9, nearest=echo)
