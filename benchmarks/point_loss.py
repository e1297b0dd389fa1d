"""Times the whole point loss, forward and backward, on 518² views, and measures its shortcut.

python benchmarks/point_loss.py [--authors]

With `--authors`, their `depthmaster` package must be importable, and it runs on the same input.
"""

import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import torch
import torch.nn.functional as F
from torch import Tensor

from depthmaster_core import Pinhole
from depthmaster_core.model.network import Output
from depthmaster_training.config import Form
from depthmaster_training.losses.objective import SampleLosses
from depthmaster_training.losses.points import LEVELS
from depthmaster_training.losses.truth import Truth
from depthmaster_training.rendering.panoramas import KINDS
from depthmaster_training.rendering.stage import Stage
from depthmaster_training.rendering.textures import Textures
from depthmaster_training.rendering.tracer import Tracer

SIZE, FOCAL = 518, 400
TERMS = ["points", *(f"local{level}" for level in LEVELS)]


def problem(index: int, error: float) -> tuple[Tensor, Truth]:
    """A generated view, and a prediction whose log range is off by smooth and by fine noise."""
    stage, camera = Stage((7, index), Textures()), Pinhole.centred(FOCAL, SIZE, SIZE)
    KINDS[index](stage)
    distance = torch.from_numpy(Tracer(stage).render(camera, 1.0).range)[None]
    rays = torch.tensor(camera.rays())
    true = rays * distance.nan_to_num(0, 0)[..., None]
    torch.manual_seed(index)
    smooth = F.interpolate(torch.randn(1, 1, 8, 8), (SIZE, SIZE), mode="bicubic")[0]
    noise = error * (smooth + 0.05 * torch.randn(1, SIZE, SIZE))
    predicted = 0.4 * rays * (distance.nan_to_num(50, 50) * noise.exp())[..., None] - 0.1
    return predicted, Truth(true, distance * rays[..., 2], 2**0.5 * FOCAL / SIZE, False)


def ours(points: Tensor, truth: Truth, form: Form) -> dict[str, Tensor]:
    output = Output(points[None], points, points, None, None, [])
    return SampleLosses(output, 0, truth, form, 0)(TERMS)


def theirs(points: Tensor, truth: Truth, _: Form) -> dict[str, Tensor]:
    from depthmaster.train import losses

    true = torch.where(truth.valid[..., None], truth.points, torch.inf)[0]
    whole, _, scale = losses.affine_invariant_global_loss(points[0], true, 48)
    focal = torch.tensor(truth.focal / 2)
    return {"points": whole} | {
        f"local{level}": losses.affine_invariant_local_loss(
            points[0], true, focal, scale, level, grid, count
        )[0]
        for level, (count, grid) in LEVELS.items()
    }


def measure(name: str, problems: list[tuple[Tensor, Truth]]) -> str:
    times = []
    for points, truth in problems:
        start = time.perf_counter()
        sum(globals()[name](points.requires_grad_(), truth, Form()).values()).backward()
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{name}: {statistics.median(times):.2f} s, process peak {peak:.2f} GB"


def shortcut(error: float) -> str:
    """Against the solver that tries every anchor, on the same patches."""
    gaps, agreeing = [], []
    for index in range(3):
        points, truth = problem(index, error)
        losses = [
            sum(ours(points.requires_grad_(), truth, form).values())
            for form in (Form(), replace(Form(), candidates=None))
        ]
        gaps.append(abs(losses[0].item() / losses[1].item() - 1))
        gradients = [torch.autograd.grad(loss, points)[0].flatten() for loss in losses]
        # The few pixels that define an alignment carry most of the norm, so go by sign.
        moved = gradients[1] != 0
        agreeing.append((gradients[0].sign() == gradients[1].sign())[moved].float().mean().item())
    return (
        f"prediction off by {error:.0%}: loss within {max(gaps):.2%} of the exact solver's, "
        f"gradient signs agree for {min(agreeing):.1%}"
    )


if __name__ == "__main__":
    problems = [problem(index, 0.1) for index in range(5)]
    for name in ["ours", "theirs"] if "--authors" in sys.argv else ["ours"]:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # for a peak of its own
            print(fresh.submit(measure, name, problems).result(), flush=True)
    for error in (0.02, 0.1, 0.5):
        print(shortcut(error), flush=True)
