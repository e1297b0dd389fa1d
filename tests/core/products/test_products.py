import numpy as np

from depthmaster_core import Equirect
from depthmaster_core.products.cloud import point_cloud
from depthmaster_core.products.edges import flying_pixels
from depthmaster_core.products.pictures import SKY, UNKNOWN, colored
from depthmaster_core.products.ply import write_ply
from depthmaster_core.views import Prediction
from oracle import cube_rays, with_network


def test_flying_pixels_are_relative_to_the_nearer_neighbour():
    row = np.array([[1, 1, 1.09, 1.21, 1.21, np.nan, 3, 3, np.inf, np.inf]])
    expected = np.array([[0, 0, 1, 1, 0, 0, 0, 1, 1, 0]], bool)
    assert np.array_equal(flying_pixels(row, 0.1), expected)
    assert np.array_equal(flying_pixels(row.T, 0.1), expected.T)


def test_cloud_bytes_thinning_and_ply(tiny, tmp_path):
    sphere = Prediction(2 * cube_rays(42), np.ones((6, 42, 42), np.float32))
    rgb = np.full((32, 64, 3), (0x11, 0x22, 0x33), np.uint8)
    result = with_network(tiny, lambda _: sphere, tokens=9)(rgb, Equirect(64, 32))
    cloud = point_cloud(result)
    np.testing.assert_allclose(cloud.view(np.float32).reshape(32, 64, 4)[..., :3], result.points)
    assert set(cloud.view(np.uint32)[3::4] & 0xFFFFFF) == {0x112233}
    assert [len(point_cloud(result, max_points=n)) for n in (2048, 2047, 1)] == [2048, 512, 1]

    write_ply(tmp_path / "cloud.ply", cloud)
    header, body = (tmp_path / "cloud.ply").read_bytes().split(b"end_header\n")
    assert b"element vertex 2048" in header and header.index(b"red") < header.index(b"blue")
    assert len(body) == 16 * 2048 and body[:15] == cloud[:1].tobytes()[:12] + b"\x11\x22\x33"


def test_preview_tells_near_far_sky_and_unknown_apart():
    near, far, sky, unknown = colored(np.float32([[0.1, 100, np.inf, np.nan]]))[0].tolist()
    assert near[0] > near[2] and far[2] > far[0] and (tuple(sky), tuple(unknown)) == (SKY, UNKNOWN)
