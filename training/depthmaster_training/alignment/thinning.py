"""Choosing the few pixels that an alignment is fitted on."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def masked_resize(valid: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor]:
    """For each cell of a grid, its valid pixel nearest the cell's centre.

    valid: (..., H, W) bool. Returns (..., rows·columns) indices into H·W, and which cells have one.
    """
    height, width = valid.shape[-2:]
    (row, down), (column, across) = _windows(height, rows), _windows(width, columns)

    def by_cell(vertical: Tensor, horizontal: Tensor) -> Tensor:
        both = vertical[:, None, :, None] + horizontal[None, :, None, :]
        return both.reshape(rows * columns, -1).to(valid.device)

    # With each window's pixels in order of distance, the first valid one is the nearest.
    order = by_cell(down**2, across**2).argsort(dim=-1, stable=True)
    outside = by_cell((row < 0) | (row >= height), (column < 0) | (column >= width))
    pixels = by_cell(row * width, column).masked_fill(outside, height * width).gather(-1, order)
    found, first = F.pad(valid.flatten(-2), (0, 1))[..., pixels].max(dim=-1)
    return pixels[torch.arange(len(pixels), device=valid.device), first] * found, found


def _windows(pixels: int, cells: int) -> tuple[Tensor, Tensor]:
    """(cells, window) pixels along one axis, and their offsets from the cell's centre."""
    span = max(1.0, pixels / cells)
    centres = (torch.arange(cells, dtype=torch.float64) + 0.5) * pixels / cells
    window = (centres - span / 2).round()[:, None] + torch.arange(math.ceil(span))
    return window.long(), (window + 0.5 - centres[:, None]).float()
