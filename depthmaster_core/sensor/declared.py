"""Every parameter, declared once. The node, launch arguments and `infer`'s options follow this."""

from dataclasses import dataclass
from typing import Any

from depthmaster_core.products.cloud import MAX_POINTS
from depthmaster_core.products.edges import EDGE_TOLERANCE
from depthmaster_core.products.scan import Scan
from depthmaster_core.scale.settings import Scale
from depthmaster_core.views import MAX_TOKENS


@dataclass(frozen=True)
class Declared:
    default: Any  # which also gives the type; a tuple is a list of names
    meaning: str
    choices: tuple[str, ...] = ()
    live: bool = False  # changes at any time, and not only while the node is unconfigured
    signed: bool = False
    least: float = 0  # of a number that is not 0
    most: float = 2e9  # either way; more would overflow a message or a table

    @property
    def description(self) -> str:
        choices = ", ".join(f"`{choice}`" for choice in self.choices)
        return self.meaning + (f": {choices}" if choices else "")


def _live(default: Any, meaning: str, **bounds: Any) -> Declared:
    return Declared(default, meaning, live=True, **bounds)


MODEL = {
    "model": Declared("large", "`large`, `small`, or the path of a model file"),
    "backend": Declared("auto", "`auto`, `torch`, `openvino` or `tensorrt`"),
    "device": Declared("auto", "`auto`, `cpu`, `cuda` or `cuda:N`"),
    "precision": Declared("auto", "`auto`, `fp32`, `bf16`, `fp16` or `int8`"),
    "tokens": Declared(
        0, "Patches per view; fewer is faster. 0 is the model's own", most=MAX_TOKENS
    ),
    "threads": Declared(0, "The most to compute with. 0 is one for each core", most=1024),
    "normals": Declared(False, "Whether to give an image of normals"),
}
NODE = {
    "cameras": Declared((), "Names of several cameras. None means one camera, without a name"),
    "autostart": Declared(True, "Configure and activate without a lifecycle manager"),
}
TRANSPORT = {
    "transport": Declared("auto", "Which image topic to read", ("auto", "raw", "compressed")),
    "input_qos": Declared(
        "auto", "Reliability of the image subscription", ("auto", "reliable", "best_effort")
    ),
    "output_qos": Declared("reliable", "Reliability of the outputs", ("reliable", "best_effort")),
}
CAMERA = {
    "camera": Declared(
        "pinhole", "`pinhole`, `fisheye`, `equirect`, `insta360`, `theta`, or a calibration file"
    ),
    "image": Declared("", "The image topic"),
    "camera_info": Declared("", "The CameraInfo topic, if it is not beside the image"),
    "image_state": Declared(
        "auto", "Whether the image still has its lens's distortion", ("auto", "raw", "rectified")
    ),
    "frame_id": Declared("", "The optical frame, in place of the image's own"),
    "stamp_offset": _live(0.0, "Seconds added to each stamp; negative undoes a delay", signed=True),
    "body_mask": Declared("", "A picture that is light where the camera sees the robot itself"),
    "size": Declared("", "Of the results, like `640x480`, in place of the image's own"),
    "views": Declared((), "Names of virtual pinhole cameras to cut from a wide image"),
}
MOUNT = {
    "mount.roll": _live(0.0, "Degrees that the camera's right side is lowered", signed=True),
    "mount.pitch": _live(0.0, "Degrees that the camera looks down", signed=True),
    "mount.yaw": _live(0.0, "Degrees that the camera looks left", signed=True),
    "base_frame": Declared("", "A level frame of the robot, to take the three angles from TF"),
}
SCALE = {
    "camera_height": _live(0.0, "Metres above the floor, which then sets the scale. 0 is unknown"),
    "anchors": Declared("", "A LaserScan, PointCloud2 or Range topic that sets the scale"),
    "scale.factor": _live(
        Scale.factor, "Multiplies all distances while nothing sets the scale", least=0.01, most=100
    ),
    "scale.smoothing": _live(Scale.smoothing, "Seconds over which the scale is averaged"),
    "scale.hold": _live(Scale.hold, "Seconds that a scale outlives its evidence"),
    "scale.anchor_age": _live(Scale.anchor_age, "The most seconds between a frame and its anchors"),
}
PRODUCTS = {
    "depth_encoding": Declared(
        "32FC1", "Metres, or millimetres with 0 for no reading", ("32FC1", "16UC1"), live=True
    ),
    "edge_tolerance": _live(
        EDGE_TOLERANCE, "Relative jump that keeps a point out of the cloud. 0 keeps all"
    ),
    "max_points": _live(MAX_POINTS, "Thin the cloud to at most this many points. 0 keeps all"),
    "cloud.min_range": _live(0.0, "Metres within which points are left out"),
    "cloud.max_range": _live(0.0, "Metres beyond which points are left out. 0 keeps all"),
    "cloud.stride": _live(1, "Take only one in so many rows and columns"),
    "cloud.voxel": _live(
        0.0, "Keep one point in each cube of so many metres. 0 keeps all", least=0.001
    ),
    "cloud.organized": _live(False, "Keep the rows and columns, with NaN for what is left out"),
    "cloud.normals": _live(False, "Give each point its normal"),
    "scan.min_height": _live(Scan.min_height, "Metres above the floor at which obstacles begin"),
    "scan.max_height": _live(Scan.max_height, "Metres above the floor at which they end"),
    "scan.range_min": _live(Scan.range_min, "The scan's least range, in metres"),
    "scan.range_max": _live(Scan.range_max, "Its greatest range, in metres"),
    "scan.increment": _live(Scan.increment, "Degrees between its bearings"),
}
VIEW = {
    "yaw": Declared(0.0, "Degrees left of the robot's forward direction", signed=True),
    "pitch": Declared(0.0, "Degrees below the horizon", signed=True),
    "fov": Declared(90.0, "Horizontal field of view, in degrees"),
    "size": Declared("640x480", "Width and height, in pixels"),
}
# Views of these names look that way unless told otherwise.
DIRECTIONS = {
    "left": {"yaw": 90.0},
    "back": {"yaw": 180.0},
    "rear": {"yaw": 180.0},
    "right": {"yaw": -90.0},
    "up": {"pitch": -90.0},
    "down": {"pitch": 90.0},
}

EACH_CAMERA = CAMERA | TRANSPORT | MOUNT | SCALE | PRODUCTS
DECLARED = MODEL | NODE | EACH_CAMERA
