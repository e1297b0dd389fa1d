"""What a training run is told, from YAML and the command line. docs/training.md explains it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import MISSING


@dataclass
class Start:
    """The network that training begins with."""

    model: str | None = None  # large, small or a file. If unset, new heads go on `backbone`
    design: str = "large"  # or small
    backbone: str | None = "facebook/dinov2-large"  # null for random weights
    changes: dict[str, Any] = field(default_factory=dict)  # to the fields of its ModelConfig
    frozen_blocks: int = 0
    rank: int = 0  # if set, the other blocks get a change of this rank, and are frozen too
    tensors: Path | None = None  # the model of an earlier run with `rank`, to train its own further


@dataclass
class Source:
    path: Path = MISSING
    format: str = "samples"  # or hypersim, structured3d, moge
    weight: float = 1.0  # its share of the draws, relative to the others in its list
    label: str = "synthetic"  # or dense, sparse: which list of `loss.skip` applies
    metric: bool = True  # whether its unit is the metre
    fov: tuple[float, float] = (0.01, 1.0)  # of a view, as a fraction of the photo's
    optics: bool = False  # add the defocus and shot noise that a rendering lacks
    edge_tolerance: float | None = None  # drop labels beside a relative jump of more than this


@dataclass
class Data:
    photos: list[Source] = field(default_factory=list)  # a panorama here gives perspective crops
    panoramas: list[Source] = field(default_factory=list)
    validation: Path | None = None  # samples to score before and after
    photos_per_step: int = 6  # over all devices
    panoramas_per_step: int = 1
    augment: str = "paper"  # or robot
    fisheyes: float = 0.0  # the share of panoramas that are seen through one wide lens
    # Of photos. If null, that of the first photo.
    aspects: list[float] | None = field(default_factory=lambda: [1 + n / 10 for n in range(11)])
    width: int | None = None  # of photos, in pixels. If unset, `tokens` gives their size
    tokens: tuple[int, int] | None = None  # of photos: least and most. If unset, the model's
    first_tokens: int | None = None  # views start this small, which is cheap, and then grow


@dataclass
class Weights:
    """A term without weight is not computed."""

    unaligned: float = 0
    points: float = 0
    local4: float = 0
    local16: float = 0
    local64: float = 0
    edge: float = 0
    normal: float = 0
    mask: float = 0
    scale: float = 0
    ccl: float = 0
    metric: float = 0
    shape: float = 0
    overlook: float = 0
    slope: float = 0
    seam: float = 0
    focal: float = 0
    keep: float = 0


@dataclass
class Form:
    """Where the paper and the authors' code differ, the default is the code's."""

    cap: float | None = 1.0  # on each weighted error, while aligning
    limit_weights: bool = True  # so that a few very near pixels cannot dominate
    favour_detail: bool = True  # when drawing local patches
    squared_mask: bool = False  # and not cross-entropy
    squared_normal: bool = True
    scale_from_depth: bool = False  # and not from points
    cosine_ccl: bool = True
    panorama_shift: bool = False  # the authors' is true, which leaves the origin untrained
    candidates: int | None = 4  # anchors that an alignment tries; null tries all


@dataclass
class Skip:
    """The terms that each type of label is too coarse for, and those that others go without."""

    synthetic: list[str] = field(default_factory=list)
    dense: list[str] = field(default_factory=lambda: ["local64"])
    sparse: list[str] = field(default_factory=lambda: ["local16", "local64", "edge", "normal"])
    panorama: list[str] = field(default_factory=list)
    depth_model: list[str] = field(default_factory=list)  # such as small
    point_model: list[str] = field(default_factory=list)  # such as large


@dataclass
class Loss:
    weights: Weights = field(default_factory=Weights)
    form: Form = field(default_factory=Form)
    skip: Skip = field(default_factory=Skip)
    unaligned_steps: int = 1500  # after these, that term is dropped
    panorama_weight: float = 1.0  # of one panorama against one photo


@dataclass
class Optimizer:
    rate: float = 5e-5
    backbone_rate: float | None = None  # if unset, `rate`
    muon_rate: float | None = None  # if set, Muon takes hidden matrices, the heads' at this rate
    betas: tuple[float, float] = (0.9, 0.999)
    weight_decay: float = 0.01
    warmup: int = 1500  # steps; the rates then fall to zero along a cosine
    clip: float = 1.0  # on the gradient's norm


@dataclass
class Run:
    """How the work is done. These may change when a run resumes."""

    accelerator: str = "auto"  # or cpu, cuda
    devices: int | None = None  # per node. If unset, what torchrun or SLURM started, or else one
    accumulate: int = 1  # passes through the network on each device, per step
    precision: str = "auto"  # or bf16-mixed, 16-mixed, 32-true. Auto is bf16 where that is native
    recompute: bool = False  # gradient checkpointing: less memory, and a second forward pass
    workers: int = 0  # processes that prepare data for each device
    checkpoint_every: int = 200


@dataclass
class TrainConfig:
    out: Path = MISSING
    steps: int = MISSING
    seed: int = 0
    start: Start = field(default_factory=Start)
    data: Data = field(default_factory=Data)
    loss: Loss = field(default_factory=Loss)
    optimizer: Optimizer = field(default_factory=Optimizer)
    run: Run = field(default_factory=Run)
