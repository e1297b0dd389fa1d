import numpy as np
import pytest
from numpy.lib.recfunctions import structured_to_unstructured

from depthmaster_core import DepthMasterError, Mount
from depthmaster_core.products.cloud import point_cloud
from depthmaster_core.products.ply import write_ply
from depthmaster_core.scene import EYE_HEIGHT, Box, Scene
from staging import FLOOR, GREY, PHOTO, perfect_result


@pytest.fixture(scope="module")
def result():
    scene = Scene([FLOOR, Box((-1, 1), (0, 2), (3, 4), GREY)])
    return perfect_result(scene, PHOTO, Mount(), rgb=np.full((240, 320, 3), (1, 2, 3), np.uint8))


def vectors(cloud, prefix=""):
    return structured_to_unstructured(cloud[[prefix + axis for axis in "xyz"]])


def test_range_limits_are_along_the_ray(result):
    every = point_cloud(result)
    ranges = np.linalg.norm(vectors(every), axis=-1)
    limited = point_cloud(result, min_range=2.5, max_range=3.1)
    assert 0 < len(limited) < len(every) / 2
    assert np.array_equal(limited, every[(ranges >= 2.5) & (ranges <= 3.1)])


def test_an_organized_cloud_is_the_dense_one_on_its_grid(result):
    grid = point_cloud(result, stride=3, max_range=9, organized=True)
    known = ~np.isnan(grid["z"])
    assert grid.shape == (80, 107) and np.isnan(vectors(grid)[0]).all()  # sky
    assert np.array_equal(grid[known], point_cloud(result, stride=3, max_range=9))
    np.testing.assert_allclose(vectors(grid)[known], result.points[::3, ::3][known], atol=0.05)
    assert point_cloud(result, max_points=1200, stride=3, organized=True).shape == (30, 40)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_no_colour_is_a_nan_in_the_float_that_carries_it(level):
    rgb = np.full((240, 320, 3), level, np.uint8)
    cloud = point_cloud(perfect_result(Scene([FLOOR]), PHOTO, Mount(), rgb=rgb))
    assert len(cloud) and np.isfinite(cloud.view(np.float32)).all()


def test_each_voxel_that_holds_a_point_keeps_one(result):
    def cells(cloud):
        return np.floor(vectors(cloud) / np.float32(0.25)).astype(int).tolist()

    assert sorted(cells(point_cloud(result, voxel=0.25))) == sorted(
        map(list, set(map(tuple, cells(point_cloud(result)))))
    )
    assert len(point_cloud(result, max_range=0.1, voxel=0.25)) == 0


def test_normals_go_into_the_cloud_and_its_file(result, tmp_path):
    cloud = point_cloud(result, stride=4, max_range=5, normals=True)
    floor, wall = (cloud["z"] < 2.8), (cloud["y"] < EYE_HEIGHT - 0.1) & (np.abs(cloud["x"]) < 0.9)
    assert np.allclose(vectors(cloud[floor], "normal_"), (0, -1, 0), atol=0.01) and floor.any()
    assert np.allclose(np.median(vectors(cloud[wall], "normal_"), axis=0), (0, 0, -1), atol=0.01)
    assert cloud[["red", "green", "blue"]][0].tolist() == (1, 2, 3)

    grid = point_cloud(result, stride=4, max_range=5, normals=True, organized=True)
    write_ply(tmp_path / "cloud.ply", grid)
    header, body = (tmp_path / "cloud.ply").read_bytes().split(b"end_header\n")
    assert f"vertex {len(cloud)}\n".encode() in header and header.endswith(b"float nz\n")
    numbers = np.frombuffer(body, np.float32).reshape(-1, 7)
    assert np.array_equal(numbers[:, 4:], vectors(cloud, "normal_"))


@pytest.mark.parametrize(
    "wrong",
    [
        {"voxel": -1},
        {"stride": 0},
        {"stride": 1.5},
        {"min_range": 3, "max_range": 2},
        {"voxel": 1, "organized": True},
    ],
)
def test_bad_options_are_named(result, wrong):
    with pytest.raises(DepthMasterError, match=next(iter(wrong))):
        point_cloud(result, **wrong)
