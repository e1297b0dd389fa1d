"""A camera as it is installed: what it sees of the world, and which way is up."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from depthmaster_core.arrays import Table
from depthmaster_core.cameras.camera import Camera
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.mount import Mount


@dataclass(frozen=True)
class Source:
    camera: Camera
    mount: Mount = field(default_factory=Mount)
    body: Table | None = None  # (h, w) bool, true where the frame shows the robot; of any size

    def __post_init__(self) -> None:
        if self.body:
            height, width = self.body.array.shape
            if abs(width * self.camera.height / (height * self.camera.width) - 1) > 0.02:
                raise DepthMasterError(
                    f"the body mask is {width}x{height}, but the image has another shape, "
                    f"{self.camera.width}x{self.camera.height}; paint the mask over a raw frame"
                )

    def clear(self, width: int, height: int) -> np.ndarray:
        """(height, width) bool: the pixels that show no part of the robot, at that size."""
        if not self.body:
            return np.ones((height, width), bool)
        body = self.body.array.view(np.uint8) * np.uint8(255)
        how = cv2.INTER_AREA if width < body.shape[1] else cv2.INTER_NEAREST_EXACT
        return cv2.resize(body, (width, height), interpolation=how) == 0

    def sees(self, rays: np.ndarray) -> np.ndarray:
        """(...) bool: which (..., 3) rays are imaged, and do not meet the robot."""
        camera = self.camera
        pixels = camera.project(rays)
        seen = camera.contains(pixels)
        if self.body:
            body = self.body.array
            rows, columns = (
                ((pixels[seen][:, axis] + 0.5) * (size / whole)).astype(int).clip(0, size - 1)
                for axis, size, whole in zip(
                    (1, 0), body.shape, (camera.height, camera.width), strict=True
                )
            )
            seen[seen] = ~body[rows, columns]
        return seen
