"""The training run, on Lightning."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor

from depthmaster_core.model.config import PRESETS
from depthmaster_core.model.storage import write_model
from depthmaster_training.adaptation import adapted_network, trained_tensors
from depthmaster_training.config import TrainConfig
from depthmaster_training.data.batches import Batch, Batches
from depthmaster_training.losses import depth_losses


class Training(lightning.LightningModule):
    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.config = config
        self.batches = Batches(config, PRESETS["small"].tokens)
        self.network = adapted_network(
            PRESETS["small"], config.base, config.frozen_blocks, config.rank
        )

    def train_dataloader(self) -> Iterator[dict[str, Batch]]:
        # A generator, so that it starts at the step that a checkpoint restores.
        for step in itertools.count(self.global_step):
            yield self.batches[step]

    def training_step(self, batches: dict[str, Batch]) -> Tensor:
        total = torch.zeros((), device=self.device)
        for kind, batch in batches.items():
            for name, loss in depth_losses(self.network(batch.rgb), batch).items():
                self.log(f"{kind}/{name}", loss, batch_size=1, prog_bar=name == "metric")
                total = total + getattr(self.config.loss, name) * loss
        return total

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        config = self.config
        trained = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        low_rank = [trained.pop(name) for name in list(trained) if name.endswith((".up", ".down"))]
        groups = [
            {"params": list(trained.values()), "lr": config.head_rate},
            {"params": low_rank, "lr": config.backbone_rate},
        ]
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=config.weight_decay)

        def rate(step: int) -> float:
            return (
                min(1, (step + 1) / (config.warmup + 1))
                * (1 + math.cos(math.pi * step / config.steps))
                / 2
            )

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, rate)
        return {
            "optimizer": optimizer,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def on_train_batch_end(self, *_: object) -> None:
        if self.global_step % self.config.checkpoint_every == 0:
            self.export()

    def export(self) -> Path:
        path = self.config.out / "model.safetensors"
        write_model(path, self.network.config, trained_tensors(self.network), self.config.base)
        return path


def train(config: TrainConfig) -> Path:
    """Run to the last step, from the checkpoint in `config.out` if any. Returns the model file."""
    torch.manual_seed(config.seed)
    training, checkpoint = Training(config), config.out / "checkpoint.ckpt"
    saving = ModelCheckpoint(
        config.out,
        checkpoint.stem,
        every_n_train_steps=config.checkpoint_every,
        enable_version_counter=False,
    )
    trainer = lightning.Trainer(
        devices=1,
        max_steps=config.steps,
        precision=config.precision,  # type: ignore[arg-type]
        gradient_clip_val=1.0,
        callbacks=[saving],
        logger=TensorBoardLogger(config.out, name="", version="logs"),
        log_every_n_steps=1,
        enable_model_summary=False,
    )
    trainer.fit(training, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True)
    trainer.save_checkpoint(checkpoint, weights_only=False)
    return training.export()
