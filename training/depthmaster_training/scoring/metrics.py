"""Errors over N pixels, as fractions. A pixel left unknown (NaN) counts as wholly wrong."""

import math

import torch
from torch import Tensor

Errors = dict[str, float]


def depth_errors(predicted: Tensor, truth: Tensor) -> Errors:
    """As in the authors' code, a depth that alignment made negative passes δ₁."""
    ratio = torch.maximum(predicted / truth, truth / predicted)
    return _errors((predicted - truth).abs() / (truth + 1e-6), ratio < 1.25)


def point_errors(predicted: Tensor, truth: Tensor) -> Errors:
    gap, true_range = (predicted - truth).norm(dim=-1), truth.norm(dim=-1)
    return _errors(gap / (true_range + 1e-6), gap < true_range.minimum(predicted.norm(dim=-1)) / 4)


def object_errors(predicted: Tensor, truth: Tensor) -> Errors:
    """Against the longest side of the object's bounding box."""
    gap = (predicted - truth).norm(dim=-1) / (truth.amax(dim=0) - truth.amin(dim=0)).max()
    return _errors(gap, gap < 0.25)


def range_errors(predicted: Tensor, truth: Tensor) -> Errors:
    """Of a panorama, whose prediction must be positive."""
    error, log_error = predicted - truth, (predicted / truth).log()
    return {
        "rel": float((error.abs() / truth).mean()),
        **{
            f"delta{n}": float((log_error.abs() < n * math.log(1.25)).float().mean())
            for n in (1, 2, 3)
        },
        "squared_rel": float((error.square() / truth).mean()),
        "rmse": _rms(error),
        "log_rmse": _rms(log_error),
        "log10": float(log_error.abs().mean() / math.log(10)),
        "inverse_rmse": _rms(1 / predicted - 1 / truth),
        "silog": _rms(log_error - log_error.mean()),
    }


def averaged(errors: list[Errors]) -> Errors:
    """Each metric over those that have it."""
    names = dict.fromkeys(name for one in errors for name in one)
    values = {name: [one[name] for one in errors if name in one] for name in names}
    return {name: sum(found) / len(found) for name, found in values.items()}


def _errors(relative: Tensor, close: Tensor) -> Errors:
    return {"rel": float(relative.nan_to_num(1).mean()), "delta1": float(close.float().mean())}


def _rms(values: Tensor) -> float:
    return float(values.square().mean().sqrt())
