"""Rigid transforms as (4, 4) poses: a pose in a frame takes its own points to that frame."""

from typing import Any

import cv2
import numpy as np

from depthmaster_core.errors import DepthMasterError

MOST_AGE = 0.5  # seconds between a moving frame's transform and the time that it is used for


def pose(rotation: np.ndarray, translation: Any = (0, 0, 0)) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def to_pose(transform: Any) -> np.ndarray:
    """From a geometry_msgs/Transform."""
    t, q = transform.translation, transform.rotation
    axis = np.array([q.x, q.y, q.z])
    sine = np.linalg.norm(axis)
    if not (abs(np.hypot(sine, q.w) - 1) < 0.01 and np.isfinite(t.x + t.y + t.z)):
        raise DepthMasterError(f"a transform is not rigid: {transform}")
    turn = axis * 2 * np.arctan2(sine, q.w) / (sine or 1)
    return pose(cv2.Rodrigues(turn)[0], (t.x, t.y, t.z))


def quaternion(rotation: np.ndarray) -> np.ndarray:
    """(3, 3) to x, y, z, w."""
    turn = cv2.Rodrigues(np.array(rotation, float))[0].ravel()
    angle = np.linalg.norm(turn)
    return np.append(turn * np.sinc(angle / (2 * np.pi)) / 2, np.cos(angle / 2))


def moved(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(N, 3) float32 points, from the frame that has this pose to its parent."""
    return (points @ pose[:3, :3].T + pose[:3, 3]).astype(np.float32)
