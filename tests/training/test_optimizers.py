import pytest
import torch

from depthmaster_training.config import Optimizer
from depthmaster_training.optimizers import MuonWithAdamW


@pytest.mark.parametrize("shape", [(24, 60), (60, 24), (16, 4, 3, 3)])
def test_steps_are_those_of_pytorchs_muon_and_adamw(shape):
    torch.manual_seed(0)
    start = torch.randn(shape), torch.randn(5)
    matrix, bias = (torch.nn.Parameter(tensor.clone()) for tensor in start)
    flat, twin = (torch.nn.Parameter(tensor.clone()) for tensor in (start[0].flatten(1), start[1]))
    ours = MuonWithAdamW(
        [{"params": [matrix], "lr": 0.02}],
        [{"params": [bias], "lr": 0.01}],
        Optimizer(weight_decay=0.1),
    )
    theirs = (
        torch.optim.Muon([flat], 0.02, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([twin], 0.01, weight_decay=0.1),
    )
    for _ in range(4):
        matrix.grad, bias.grad = torch.randn(shape), torch.randn(5)
        flat.grad, twin.grad = matrix.grad.flatten(1).clone(), bias.grad.clone()
        for optimizer in (ours, *theirs):
            optimizer.step()
    # Theirs rounds to bf16.
    assert (matrix.flatten(1) - flat).norm() < 0.02 * (matrix - start[0]).norm()
    torch.testing.assert_close(bias, twin)
