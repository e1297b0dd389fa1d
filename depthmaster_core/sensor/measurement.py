"""One frame's result, with its place in time and among the robot's frames."""

from dataclasses import dataclass, field

import numpy as np

from depthmaster_core.messages import packing
from depthmaster_core.messages.packing import Message
from depthmaster_core.messages.transforms import pose
from depthmaster_core.mount import Mount
from depthmaster_core.result import DepthResult
from depthmaster_core.sensor.settings import Settings


def level_frame(frame: str) -> str:
    """At the camera, with the robot's axes: x forward, y left, z up."""
    return f"{frame}_level"


def view_frame(frame: str, view: str) -> str:
    return f"{frame}_{view}_optical"


def own_frames(frame: str, mount: Mount, settings: Settings) -> dict[str, np.ndarray]:
    """The frames that the outputs introduce, and their poses in the camera's optical frame."""
    views = {view_frame(frame, n): pose(v.rotation(mount)) for n, v in settings.views.items()}
    return {level_frame(frame): pose(mount.rotation.T)} | views


@dataclass
class Measurement:
    stamp: int  # nanoseconds
    frame: str  # the optical frame of `result`
    result: DepthResult
    settings: Settings  # as they were for this frame
    _views: dict[str, "Measurement"] = field(default_factory=dict)

    @property
    def header(self) -> Message:
        return packing.header(self.stamp, self.frame)

    def view(self, name: str) -> "Measurement":
        """What a virtual camera sees."""
        if name not in self._views:
            frame, cut = view_frame(self.frame, name), self.settings.views[name].cut(self.result)
            self._views[name] = Measurement(self.stamp, frame, cut, self.settings)
        return self._views[name]

    @property
    def placement(self) -> tuple[str, Mount]:
        """All that `transforms` can change with, from one frame to the next."""
        return self.frame, self.result.mount

    def transforms(self) -> Message:
        """For /tf_static."""
        return packing.transforms(self.header, own_frames(*self.placement, self.settings))
