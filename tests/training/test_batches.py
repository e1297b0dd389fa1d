from collections import Counter

import numpy as np
import pytest
import torch

from depthmaster_core import Equirect, Pinhole
from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.config import ModelConfig
from depthmaster_core.views import Layout
from depthmaster_training.config import Data, Loss, Source, TrainConfig, Weights
from depthmaster_training.data import colours, viewpoints
from depthmaster_training.data.batch import stacked
from depthmaster_training.data.batches import Batches
from depthmaster_training.data.formats.samples import write_sample
from depthmaster_training.data.sample import Sample
from oracle import cube_rays

PHOTO, PANORAMA = Pinhole(150, 160, 90, 80, 200, 150), Equirect(256, 128)


def painted(folder, camera, offset=3):
    """A sample whose red tells its range."""
    rays = camera.rays()
    write_sample(
        folder, Sample((127.5 + 127 * rays).astype(np.uint8), offset + rays[..., 0], camera)
    )
    return folder


def batches(model=None, **data):
    loss = Loss(Weights(points=1, local64=1, normal=1, scale=1))
    return Batches(
        TrainConfig("", 100, data=Data(**data), loss=loss), model or ModelConfig(tokens=16)
    )


@pytest.mark.parametrize("augment", ["paper", "robot"])
@pytest.mark.parametrize("panorama", ["cube", "whole"])
def test_colour_and_range_are_turned_and_mirrored_together(
    augment, panorama, tmp_path, monkeypatch
):
    monkeypatch.setattr(colours, "jitter", lambda image, *_: image)
    monkeypatch.setattr(colours, "cheap_camera", lambda image, *_: image)
    photos = [Source(painted(tmp_path / "a", PHOTO)), Source(painted(tmp_path / "b", PANORAMA))]
    drawn = batches(
        ModelConfig(tokens=16, panorama=panorama),
        photos=photos,
        panoramas=photos[1:],
        photos_per_step=12,
        panoramas_per_step=4,
        augment=augment,
    )[0, 0, 1]
    drawn = {
        kind: [(rgb, batch.truth().sample(index)) for index, rgb in enumerate(batch.rgb)]
        for kind, batch in stacked(drawn).items()
    }
    for rgb, truth in drawn["photo"] + drawn["panorama"]:
        valid, distance = truth.valid, truth.points.norm(dim=-1)
        assert valid.float().mean() > 0.9
        np.testing.assert_allclose(
            ((rgb[..., 0] - 127.0) / 127)[valid], distance[valid] - 3, atol=0.04
        )
    for _, truth in drawn["photo"]:
        _, height, width = truth.distance.shape
        view = Pinhole.centred(truth.focal * np.hypot(height, width) / 2, width, height)
        seen = view.project(truth.points.numpy())[truth.valid]
        np.testing.assert_allclose(seen, np.argwhere(truth.valid[0].numpy())[:, ::-1], atol=0.01)
        torch.testing.assert_close(truth.distance[truth.valid], truth.points[truth.valid][:, 2])
    if panorama == "cube":
        _, truth = drawn["panorama"][0]
        np.testing.assert_allclose(
            truth.points / truth.distance[..., None], cube_rays(56), atol=1e-5
        )


def test_a_fisheyes_cube_is_labelled_only_where_it_is_the_scene_or_its_mirror_image():
    rays, shares = cube_rays(56).astype(np.float32), []
    axis = np.array([-1, 0, 1]) / np.sqrt(2)  # the lens looks at the front left edge
    for seed in range(12):
        shown, known = viewpoints.through_a_fisheye(rays, np.random.default_rng(seed))
        np.testing.assert_allclose(shown[known][:, 1], rays[known][:, 1], atol=1e-3)
        ahead = rays @ axis > 0.99
        assert known[ahead].all() and (shown[rays @ axis < -0.99] @ axis > 0).all()
        np.testing.assert_allclose(shown[ahead], rays[ahead], atol=1e-5)
        shares.append(known.mean())
    assert min(shares) < 0.8 < max(shares)


def test_panoramas_that_share_a_step_face_every_way_and_are_mirrored_or_not(tmp_path):
    panoramas = [Source(painted(tmp_path, PANORAMA))]
    drawn = batches(panoramas=panoramas, panoramas_per_step=24, augment="robot")[0, 0, 1]
    middles = np.array([example.rgb[:2, 28, 28] for example in drawn["panorama"]], float)
    ahead, right = np.angle((middles - 127.5) @ (1j, 0, 1)).T  # the headings that colour tells
    assert len(set(ahead // (np.pi / 2))) == 4
    assert 6 < (np.sin(right - ahead) > 0).sum() < 18


def test_the_papers_views_span_their_fractions_and_stay_inside_the_photo():
    layout, rng, fractions = Layout.single(64, 1.5), np.random.default_rng(0), []
    for _ in range(200):
        focal, turn = viewpoints.any_crop(PHOTO, layout, (0.5, 1), rng)
        view = Pinhole.centred(focal, layout.width, layout.height)
        assert PHOTO.contains(PHOTO.project(view.rays() @ turn.T)).all()
        fractions.append(np.arctan(layout.width / focal / 2) / np.arctan(100 / 150))
    assert 0.5 <= min(fractions) < 0.52 and 0.9 < max(fractions) <= 1


def test_colour_changes_vary_but_keep_the_picture():
    rays, rng = PANORAMA.rays(), np.random.default_rng(0)
    image, distance = (127.5 + 100 * rays).astype(np.uint8), 3 + rays[..., 0]
    distance[:4], distance[-4:] = np.inf, np.nan
    for change in (
        lambda: colours.jitter(image, distance, True, rng),
        lambda: colours.cheap_camera(image, rng),
    ):
        gaps = [np.abs(change() - image.astype(float)).mean() for _ in range(30)]
        assert 3 < np.median(gaps) < 25 and max(gaps) < 60 and len(set(gaps)) == 30


def test_sources_are_drawn_by_weight_and_bring_their_label_type(tmp_path):
    photos = [
        Source(painted(tmp_path / "a", PHOTO), weight=6),
        Source(painted(tmp_path / "b", PHOTO), weight=3, label="dense", metric=False),
        Source(painted(tmp_path / "c", PHOTO), weight=1, label="sparse"),
    ]
    panoramas = [Source(painted(tmp_path / "d", PANORAMA))]
    drawn = batches(photos=photos, panoramas=panoramas, photos_per_step=400, panoramas_per_step=9)[
        0, 0, 1
    ]
    assert len(drawn["panorama"]) == 9
    assert dict(Counter(" ".join(example.terms) for example in drawn["photo"])) == pytest.approx(
        {"points local64 normal scale": 240, "points normal": 120, "points scale": 40}, abs=25
    )


def test_views_have_the_papers_width_and_aspects(tmp_path):
    drawing = batches(photos=[Source(painted(tmp_path / "a", PHOTO))], photos_per_step=1, width=518)
    sizes = np.array([drawing[step, 0, 1]["photo"][0].rgb.shape[1:3] for step in range(30)])
    assert (sizes[:, 1] == 518).all() and sizes[:, 0].min() < 300 and sizes[:, 0].max() > 460


def test_labels_at_an_edge_are_dropped_on_request(tmp_path):
    distance = np.where(PANORAMA.rays()[..., 0] > 0, 2, 4).astype(np.float32)
    write_sample(tmp_path / "a", Sample(np.zeros((128, 256, 3), np.uint8), distance, PANORAMA))
    kept, dropped = (
        batches(panoramas=[Source(tmp_path, edge_tolerance=tolerance)])[0, 0, 1]["panorama"][0]
        for tolerance in (None, 0.1)
    )
    assert np.isfinite(kept.range).all() and 0.9 < np.isfinite(dropped.range).mean() < 1


def test_data_that_cannot_be_trained_on_is_an_error(tmp_path):
    photos = [Source(painted(tmp_path / "a", PHOTO))]
    with pytest.raises(DepthMasterError, match="holds photos"):
        batches(panoramas=photos)[0, 0, 1]
    (tmp_path / "a/depth.png").unlink()
    with pytest.raises(DepthMasterError, match=r"in a row were unreadable.*depth\.png"):
        batches(photos=photos)[0, 0, 1]
    with pytest.raises(DepthMasterError, match="nothing to train on"):
        batches()
