"""The sizes and variants of the network."""

from dataclasses import dataclass
from typing import Literal

HEAD_SIZE = 64


@dataclass(frozen=True)
class ModelConfig:
    """The defaults describe the authors' released ViT-L."""

    tokens: int = 1369  # patches per view, unless the user says otherwise

    width: int = 1024
    depth: int = 24
    mlp_ratio: float = 4.0
    norm_eps: float = 1e-5
    alt_start: int = 8  # from this block on, odd blocks attend over all views
    taps: tuple[int, ...] = (11, 15, 19, 23)
    # Rotary positions, with a norm on q and k, in the alternating blocks.
    rope: Literal["plain", "normalized", "none"] = "plain"
    transposed_positions: bool = True
    # How a face learns where it looks: two inserted tokens, each patch's own direction, or not.
    conditioning: Literal["tokens", "directions", "none"] = "tokens"
    panorama: Literal["cube", "whole"] = "cube"  # six faces, or the equirect picture as one view

    tap_channels: tuple[int, ...] = (256, 512, 1024, 1024)
    head_width: int = 256
    head_hidden: int = 32
    coarse_head: bool = False  # run the last convolutions before the resize to the view's size
    # Free points, known up to a z shift; or a depth along each known ray, and one focal length.
    output: Literal["points", "depth"] = "points"
    normal_head: bool = True
    cube_normals: bool = False  # whether that head was trained on panoramas too
    scale_hidden: tuple[int, ...] = (2048, 2048)


PRESETS = {
    "large": ModelConfig(),
    "small": ModelConfig(
        tokens=324,
        width=384,
        depth=12,
        norm_eps=1e-6,
        alt_start=6,
        taps=(5, 9, 11, 11),  # the last block twice, since the fourth level halves its grid
        rope="none",
        transposed_positions=False,
        conditioning="directions",
        tap_channels=(32, 64, 128, 128),
        head_width=64,
        head_hidden=16,
        coarse_head=True,
        output="depth",
        normal_head=False,
        scale_hidden=(256, 256),
    ),
}
