"""Packs photos with sparse depth as a lidar recording, to try docs/finetuning.md on.

python benchmarks/pack_bag.py data/rgbd/kitti/train kitti_bag
"""

import sys
from pathlib import Path

import numpy as np

from depthmaster_core import Pinhole
from depthmaster_core.messages import packing
from depthmaster_core.messages.transforms import moved, pose
from depthmaster_core.mount import OPTICAL_TO_BODY
from depthmaster_core.products.cloud import POINT
from depthmaster_core.recordings.writer import new_bag
from depthmaster_training.data.datasets import Dataset

LIDAR = pose(OPTICAL_TO_BODY.T, (0, -0.08, -0.27))

if __name__ == "__main__":
    dataset = Dataset(Path(sys.argv[1]))
    with new_bag(Path(sys.argv[2]), "mcap") as bag:
        bag.write(
            "/tf_static", 0, packing.transforms(packing.header(0, "camera"), {"lidar": LIDAR})
        )
        for index, sample in enumerate(map(dataset.read, range(len(dataset)))):
            assert isinstance(sample.camera, Pinhole)
            time, known = (1 + index) * 10**9, np.isfinite(sample.range)
            points = sample.camera.rays()[known] * sample.range[known, None]
            cloud, header = np.zeros(len(points), POINT), packing.header(time, "camera")
            cloud["x"], cloud["y"], cloud["z"] = moved(points, np.linalg.inv(LIDAR)).T
            bag.write("/camera/camera_info", time, packing.camera_info(header, sample.camera))
            bag.write("/camera/image", time, packing.image(header, sample.rgb, "rgb8"))
            bag.write("/points", time, packing.cloud(packing.header(time, "lidar"), cloud))
