"""What each image encoding adds to a frame, against rgb8. Prints a Markdown table.

python benchmarks/encodings.py [MODEL [BACKEND]]
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from depthmaster_core import DepthEstimator, Equirect, Pinhole
from depthmaster_core.messages.encodings import (
    ENCODINGS,
    SEMI_PLANAR,
    decode_compressed,
    decode_raw,
)
from depthmaster_core.products.cloud import MAX_POINTS, point_cloud
from depthmaster_core.scene import room
from depthmaster_core.timing import median_ms
from depthmaster_ros.large_messages import large_message_environment

CAMERAS = Pinhole.centred(500, 640, 480), Pinhole.centred(1500, 1920, 1080), Equirect(2048, 1024)
PROFILE = Path(__file__).resolve().parents[1] / "config/fastdds.xml"
TARGET = 10  # percent


def decoders(rgb: np.ndarray) -> dict[str, Callable[[], np.ndarray]]:
    """Raw decoding takes as long whatever the bytes are, so they need only be of the right size."""
    height, width = rgb.shape[:2]
    shapes = {name: (n * size, 1) for name, (n, size, _) in ENCODINGS.items()}
    shapes |= {name: (1, 1 + colour) for name, (colour, _) in SEMI_PLANAR.items()}
    found = {}
    for name, (pixel, planes) in shapes.items():
        data = np.resize(rgb, int(width * pixel * height * planes)).data
        found[name] = partial(decode_raw, data, name, width, height, width * pixel, False)
    for name in ("jpeg", "png"):
        found[name] = partial(decode_compressed, cv2.imencode(f".{name}", rgb)[1].data, name)
    return found


def added_percent(estimator: DepthEstimator, camera: Pinhole | Equirect) -> tuple[float, dict]:
    """A frame's milliseconds from rgb8 to distance and cloud, and what each encoding adds."""
    clean = room().render(camera.resized(camera.width // 4, camera.height // 4))[0]
    clean = cv2.resize(clean, (camera.width, camera.height))
    noise = np.random.default_rng(0).normal(0, 3, clean.shape)  # or it would compress too well
    decoding, stream = (
        decoders(np.clip(clean + noise, 0, 255).astype(np.uint8)),
        estimator.stream(camera),
    )

    def frame() -> object:
        result = stream(decoding["rgb8"]())
        return result.distance, point_cloud(result, max_points=MAX_POINTS)

    whole, plain = median_ms(frame), median_ms(decoding["rgb8"])
    return whole, {name: 100 * (median_ms(work) - plain) / whole for name, work in decoding.items()}


def main(model: str = "small", backend: str = "auto") -> None:
    estimator = DepthEstimator(model, backend)
    print(f"{estimator}; the target is {TARGET}% at most\n")
    print("| Input | rgb8 frame (ms) | Dearest raw encoding | JPEG | PNG |\n|---|--:|---|--:|--:|")
    for camera in CAMERAS:
        whole, added = added_percent(estimator, camera)
        jpeg, png = added.pop("jpeg"), added.pop("png")
        worst = max(added, key=added.__getitem__)
        print(
            f"| {camera.width}×{camera.height} {type(camera).__name__.lower()} | {whole:.0f} "
            f"| {worst}, +{added[worst]:.1f}% | +{jpeg:.1f}% | +{png:.1f}% |"
        )


if __name__ == "__main__":
    # As the launch files start the node. The C library reads its variables at start.
    if variables := large_message_environment(PROFILE):
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | variables)
    main(*sys.argv[1:])
