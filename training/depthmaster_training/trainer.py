"""The training run, on one device or many."""

import logging
import os
import warnings
from pathlib import Path

import lightning
import torch
from lightning.pytorch.plugins.environments import SLURMEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from rich.console import Console

from depthmaster_training.checkpoints import MODEL
from depthmaster_training.config import Run, TrainConfig
from depthmaster_training.module import Training
from depthmaster_training.monitor import Monitor, Skips


def train(config: TrainConfig, console: Console | None = None) -> Path:
    """Run to the last step, from the checkpoint in `config.out` if any. Returns the model file."""
    torch.manual_seed(config.seed)
    run = Training(config)
    if run.first_step >= config.steps:
        run.store_model()  # the run may have died between its last checkpoint and this
        return config.out / MODEL

    # cuDNN plans anew for each shape, and the photos' shape changes with every step.
    torch.backends.cuda.enable_cudnn_sdp(False)
    (devices, nodes), skips = _launched(), Skips(run)
    devices = config.run.devices or devices
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    with warnings.catch_warnings():
        # Lightning's advice is about loaders and modules that the recipe has chosen already.
        warnings.filterwarnings("ignore", module="lightning")
        lightning.Trainer(
            accelerator=config.run.accelerator,
            devices=devices,
            num_nodes=nodes,
            # Not every batch has a panorama, or labels for normals.
            strategy=DDPStrategy(find_unused_parameters=True) if devices * nodes > 1 else "auto",
            # Requeueing would resume from a checkpoint of Lightning's, and not from ours.
            plugins=SLURMEnvironment(auto_requeue=False) if _under_srun() else None,
            precision=_precision(config.run),  # type: ignore[arg-type]
            max_epochs=1,
            accumulate_grad_batches=config.run.accumulate,
            use_distributed_sampler=False,
            callbacks=[skips, Monitor(run, skips, console or Console(stderr=True))],
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
            default_root_dir=config.out,
        ).fit(run)
    return config.out / MODEL


def _precision(run: Run) -> str:
    """A processor that has to emulate bf16 is far slower in it than in fp32."""
    if run.precision != "auto":
        return run.precision
    if run.accelerator != "cpu" and torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if native else "32-true"


def _launched() -> tuple[int, int]:
    """The processes on each node, and the nodes, that torchrun or SLURM started."""
    if TorchElasticEnvironment.detect():
        here = int(os.environ["LOCAL_WORLD_SIZE"])
        return here, int(os.environ["WORLD_SIZE"]) // here
    if _under_srun():
        nodes = int(os.environ["SLURM_NNODES"])
        return int(os.environ["SLURM_NTASKS"]) // nodes, nodes
    return 1, 1


def _under_srun() -> bool:
    return SLURMEnvironment.detect() and not TorchElasticEnvironment.detect()
