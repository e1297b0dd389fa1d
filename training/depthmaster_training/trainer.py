"""The training run, on Lightning."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import lightning
import torch
from lightning.pytorch.core.optimizer import LightningOptimizer
from lightning.pytorch.loggers import TensorBoardLogger
from torch.optim.lr_scheduler import LambdaLR

from depthmaster_core.model.config import PRESETS
from depthmaster_core.model.storage import write_model
from depthmaster_training.adaptation import adapted_network, trained_tensors
from depthmaster_training.config import TrainConfig
from depthmaster_training.data.batches import Batch, Batches
from depthmaster_training.losses import depth_losses
from depthmaster_training.optimizers import optimizers

CHECKPOINT, MODEL = "checkpoint.ckpt", "model.safetensors"


class Training(lightning.LightningModule):
    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.automatic_optimization = False  # there are two optimisers
        self.config = config
        preset = PRESETS["small"]
        self.batches = Batches(config, preset.tokens)
        self.network = adapted_network(preset, config.base, config.frozen_blocks, config.rank)

    def configure_optimizers(self) -> Any:
        def rate(step: int) -> float:
            warmth = min(1, (step + 1) / (self.config.warmup + 1))
            return warmth * (1 + math.cos(math.pi * step / self.config.steps)) / 2

        both = optimizers(self.network, self.config)
        return list(both), [LambdaLR(optimizer, rate) for optimizer in both]

    def train_dataloader(self) -> Iterator[dict[str, Batch]]:
        # A generator, so that it starts at the step that a checkpoint restores.
        for step in itertools.count(self.global_step):
            yield self.batches[step]

    def training_step(self, batches: dict[str, Batch]) -> None:
        self.network.zero_grad()
        for kind, batch in batches.items():
            losses = depth_losses(self.network(batch.rgb), batch)
            for name, loss in losses.items():
                self.log(f"{kind}/{name}", loss, batch_size=1, prog_bar=name == "metric")
            weighted = [getattr(self.config.loss, name) * loss for name, loss in losses.items()]
            self.manual_backward(torch.stack(weighted).sum())
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, error_if_nonfinite=True)

        adamw, muon = cast(list[LightningOptimizer], self.optimizers())
        muon.optimizer.step()  # past Lightning's wrapper, which would count it as a second step
        adamw.step()
        for schedule in cast(list[LambdaLR], self.lr_schedulers()):
            schedule.step()

    def on_train_batch_end(self, *_: object) -> None:
        config = self.config
        if self.global_step % config.checkpoint_every == 0 or self.global_step == config.steps:
            write_model(
                config.out / MODEL, self.network.config, trained_tensors(self.network), config.base
            )
            self.trainer.save_checkpoint(config.out / CHECKPOINT, weights_only=False)


def train(config: TrainConfig) -> Path:
    """Run to the last step, from the checkpoint in `config.out` if any. Returns the model file."""
    torch.manual_seed(config.seed)
    trainer = lightning.Trainer(
        devices=1,
        max_steps=config.steps,
        precision="bf16-mixed" if config.bf16 else "32-true",
        logger=TensorBoardLogger(config.out, name="", version="logs"),
        log_every_n_steps=1,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    checkpoint = config.out / CHECKPOINT
    trainer.fit(
        Training(config), ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True
    )
    return config.out / MODEL
