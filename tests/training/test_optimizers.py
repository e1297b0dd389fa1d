import pytest
import torch

from depthmaster_training.config import Optimizer
from depthmaster_training.optimizers import MuonWithAdamW


@pytest.mark.parametrize("shape", [(24, 60), (60, 24), (16, 4, 3, 3)])
def test_steps_are_those_of_pytorchs_muon_and_adamw(shape):
    torch.manual_seed(0)
    starts = [torch.randn(shape), torch.randn(shape), torch.randn(8, 12)]
    matrices = [torch.nn.Parameter(start.clone()) for start in starts]
    flats = [torch.nn.Parameter(start.flatten(1).clone()) for start in starts]
    bias, twin = (torch.nn.Parameter(torch.ones(5)) for _ in range(2))
    ours = MuonWithAdamW(
        [{"params": matrices, "lr": 0.02}],
        [{"params": [bias], "lr": 0.01}],
        Optimizer(weight_decay=0.1),
    )
    theirs = (
        torch.optim.Muon(flats, 0.02, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([twin], 0.01, weight_decay=0.1),
    )
    for _ in range(4):
        for size, matrix, flat in zip((1, 100, 1), matrices, flats, strict=True):
            matrix.grad = size * torch.randn_like(matrix)
            flat.grad = matrix.grad.flatten(1).clone()
        bias.grad = torch.randn(5)
        twin.grad = bias.grad.clone()
        for optimizer in (ours, *theirs):
            optimizer.step()
    for start, matrix, flat in zip(starts, matrices, flats, strict=True):
        # Theirs rounds to bf16.
        assert (matrix.flatten(1) - flat).norm() < 0.02 * (matrix - start).norm()
    torch.testing.assert_close(bias, twin)
