"""Writes a stand-in for `large` in the authors' format: the real DINOv2 ViT-L under random heads.

PYTHONPATH=tests python benchmarks/large_weights.py FILE.pt

It costs the same arithmetic as the trained model, and has the activation outliers that make reduced
precision hard, which a random backbone lacks. Its depth means nothing.
"""

import sys

import torch

from depthmaster_core.model.authors import their_name
from depthmaster_core.model.dinov2 import dinov2_file, read_dinov2
from recipe import recipe_checkpoint

if __name__ == "__main__":
    checkpoint = recipe_checkpoint("large")
    for name, tensor in read_dinov2(dinov2_file("facebook/dinov2-large")).items():
        if (theirs := their_name(name)) in checkpoint["model"]:
            checkpoint["model"][theirs] = tensor.reshape(checkpoint["model"][theirs].shape)
    torch.save(checkpoint, sys.argv[1])
