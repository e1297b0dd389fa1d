"""Small data sets laid out as their publishers lay them out, of a room whose range is known."""

import json

import h5py
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from depthmaster_core import Equirect, Pinhole
from depthmaster_core.scene import room

PHOTO, PANORAMA = Pinhole(100, 104, 60, 50, 128, 96), Equirect(128, 64)


def save(path, array, **chunks):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = PngInfo()
    for key, value in chunks.items():
        text.add_text(key, str(value))
    Image.fromarray(array).save(path, pnginfo=text)


def moge(root):
    rgb, distance = room().render(PHOTO)
    depth = distance * PHOTO.rays()[..., 2]
    codes = 1 + np.rint(65533 * np.log(depth / 0.1) / np.log(500))
    save(root / "a/b/image.jpg", rgb)
    save(root / "a/b/depth.png", codes.astype(np.uint16), near=0.05, far=25, unit=2)
    ids = np.broadcast_to(np.arange(128, dtype=np.uint8) // 64, (96, 128)).copy()
    save(root / "a/b/segmentation.png", ids, labels=json.dumps({"sky": 0, "chair": 1}))
    matrix = [[100 / 128, 0, 60.5 / 128], [0, 104 / 96, 50.5 / 96], [0, 0, 1]]
    (root / "a/b/meta.json").write_text(json.dumps({"intrinsics": matrix}))
    (root / ".index.txt").write_bytes("\ufeffa/b\r\n\r\n".encode())


def hypersim(root):
    """Its camera is tilt-shift: PHOTO, turned within the frame that the matrix is given in."""
    rgb, distance = room().render(PHOTO)
    images = root / "ai_001_001/images"
    for kind, name, array in (
        ("final", "color", 7 * (rgb / 255) ** 2.2),
        ("geometry", "depth_meters", distance),
    ):
        (images / f"scene_cam_00_{kind}_hdf5").mkdir(parents=True)
        with h5py.File(images / f"scene_cam_00_{kind}_hdf5/frame.0000.{name}.hdf5", "w") as file:
            file["dataset"] = array.astype(np.float32)
    straight = [[64 / 100, 0, 3.5 / 100], [0, 48 / 104, 2.5 / 104], [0, 0, -1]]
    matrix = np.array([[1, 0, 0], [0, 0.96, 0.28], [0, -0.28, 0.96]]) @ straight
    names = ",".join(f"M_cam_from_uv_{i}{j}" for i in range(3) for j in range(3))
    (root / "metadata_camera_parameters.csv").write_text(
        f"scene_name,{names}\nai_001_001,{','.join(map(str, matrix.ravel()))}\n"
    )


def structured3d(root):
    rgb, distance = room().render(PANORAMA)
    folder = root / "scene_00000/2D_rendering/485142/panorama/full"
    save(folder / "rgb_rawlight.png", np.dstack([rgb, np.full_like(rgb[..., 0], 255)]))
    save(folder / "depth.png", np.rint(1000 * distance).astype(np.uint16))


def matterport3d(root):
    rgb, distance = room().render(PANORAMA)
    save(root / "scan/colour.jpg", rgb)
    save(root / "scan/depth.png", np.rint(4000 * distance).astype(np.uint16))
    (root / "matterport3d.txt").write_text("scan/colour.jpg\tscan/depth.png\n")
