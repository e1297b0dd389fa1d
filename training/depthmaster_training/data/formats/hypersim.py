"""Hypersim (Roberts et al., 2021): HDR colour and range in HDF5."""

import csv
from functools import cache
from pathlib import Path

import h5py
import numpy as np

from depthmaster_core.cameras.pinhole import Pinhole
from depthmaster_training.data.sample import Sample

CAMERAS = "metadata_camera_parameters.csv"


def find_frames(root: Path) -> list[Path]:
    _ray_matrices(root / CAMERAS)  # without it no frame is readable, so fail now
    return sorted(root.glob("ai_*/images/scene_cam_*_final_hdf5/frame.*.color.hdf5"))


def read_frame(colour: Path) -> Sample:
    geometry = colour.parent.with_name(colour.parent.name.replace("_final_", "_geometry_"))
    distance = _read(geometry / colour.name.replace(".color.", ".depth_meters."))
    distance[~((distance > 0) & (distance < np.inf))] = np.nan
    scene, (height, width) = colour.parents[2], distance.shape
    camera = _camera(_ray_matrices(scene.parent / CAMERAS)[scene.name], width, height)
    return Sample(_tone_mapped(_read(colour), ~np.isnan(distance)), distance, camera)


def _read(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return np.asarray(file["dataset"], np.float32)


@cache
def _ray_matrices(path: Path) -> dict[str, np.ndarray]:
    return {
        row["scene_name"]: np.array(
            [[float(row[f"M_cam_from_uv_{i}{j}"]) for j in range(3)] for i in range(3)]
        )
        for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())
    }


def _camera(ray_from_uv: np.ndarray, width: int, height: int) -> Pinhole:
    """A tilt-shift lens is a pinhole that is turned and off centre, and range ignores the turn."""
    uv_from_pixel = [[2 / width, 0, 1 / width - 1], [0, -2 / height, 1 - 1 / height], [0, 0, 1]]
    ray_from_pixel = ray_from_uv @ uv_from_pixel
    conic = np.linalg.inv(ray_from_pixel.T @ ray_from_pixel)  # K·Kᵀ, up to a factor
    centre, squares = conic[2, :2] / conic[2, 2], conic.diagonal()[:2] / conic[2, 2]
    fx, fy, cx, cy = map(float, (*np.sqrt(squares - centre**2), *centre))
    return Pinhole(fx, fy, cx, cy, width, height)


def _tone_mapped(linear: np.ndarray, surfaces: np.ndarray) -> np.ndarray:
    """The publisher's exposure, which puts the 90th percentile of brightness at 0.8."""
    linear = np.nan_to_num(linear, posinf=1e4).clip(min=0)
    bright = np.percentile((linear @ (0.3, 0.59, 0.11))[surfaces], 90) if surfaces.any() else 0
    if bright < 1e-4:
        raise ValueError("it shows nothing")
    return np.rint(255 * np.minimum(0.8 * (linear / bright) ** (1 / 2.2), 1)).astype(np.uint8)
