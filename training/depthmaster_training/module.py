"""What Lightning trains: the network, its data and its losses."""

import copy
from typing import Any

import cv2
import lightning
import torch
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import DataLoader

from depthmaster_core.errors import DepthMasterError
from depthmaster_training.checkpoints import MODEL, read_checkpoint, write_checkpoint
from depthmaster_training.config import TrainConfig
from depthmaster_training.data.batch import Batch, stacked
from depthmaster_training.data.batches import Batches
from depthmaster_training.losses.objective import BatchLosses
from depthmaster_training.optimizers import build_optimizer, rate_factor
from depthmaster_training.starting import recompute_activations, starting_network, store


class Training(lightning.LightningModule):
    """One epoch, from the checkpoint in `config.out`, if there is one, to the last step."""

    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.config, self._resumed = config, read_checkpoint(config)
        self.network = starting_network(config.start)
        keeps = config.loss.weights.keep > 0
        self._before = copy.deepcopy(self.network).requires_grad_(False) if keeps else None
        self.batches = Batches(config, self.network.config)
        self.first_step: int = self._resumed["step"] if self._resumed else 0
        if self._resumed:
            self.network.load_state_dict(self._resumed["network"])
        if config.run.recompute:
            recompute_activations(self.network)

    @property
    def steps_done(self) -> int:
        return self.first_step + self.global_step

    @property
    def parts(self) -> int:
        """How many passes, over all devices, make one step."""
        return self.trainer.world_size * self.config.run.accumulate

    def ends_step(self, batch_index: int) -> bool:
        return (batch_index + 1) % self.config.run.accumulate == 0

    def ends_interval(self, batch_index: int) -> bool:
        """Whether that pass is the last before a checkpoint."""
        done, config = self.steps_done, self.config
        due = done % config.run.checkpoint_every == 0 or done == config.steps
        return due and self.ends_step(batch_index)

    def configure_optimizers(self) -> Any:
        config, first = self.config, self.first_step
        optimizer = build_optimizer(self.network, config.optimizer)
        if self._resumed:
            optimizer.load_state_dict(self._resumed["optimizer"])
            if self._resumed["loss_scale"]:
                self.trainer.precision_plugin.load_state_dict(self._resumed["loss_scale"])
            self._resumed = None
        schedule = LambdaLR(
            optimizer, lambda step: rate_factor(first + step, config.steps, config.optimizer.warmup)
        )
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    def train_dataloader(self) -> DataLoader:
        if self.parts > self.batches.per_step:
            raise DepthMasterError(
                f"a step has {self.batches.per_step} samples, too few for {self.parts} passes; "
                "use fewer devices, a lower run.accumulate, or more samples per step"
            )
        steps = range(self.first_step, self.config.steps)
        mine = range(self.global_rank, self.parts, self.trainer.world_size)
        return DataLoader(
            self.batches,  # type: ignore[arg-type]
            batch_size=None,
            sampler=[(step, part, self.parts) for step in steps for part in mine],
            collate_fn=stacked,  # type: ignore[arg-type]
            worker_init_fn=_one_thread,
            num_workers=self.config.run.workers,
            pin_memory=self.device.type == "cuda",
        )

    def training_step(self, batches: dict[str, Batch]) -> dict[str, Any]:
        loss, total = self.config.loss, torch.zeros((), device=self.device)
        terms, shown = {}, {}
        for kind, batch in batches.items():
            output = self.network(batch.rgb, any("normal" in own for own in batch.terms))
            before = self._before(batch.rgb) if self._before else None
            shown[kind] = batch.range[0], (output.points[0] * output.scale[0]).detach()
            total = total + 0 * output.mask_logit.mean()  # so that even no labels give a gradient
            share = self.batches.shares[kind]
            with torch.autocast(self.device.type, enabled=False):
                losses = BatchLosses(output, batch.truth(), loss.form, before)
                for name, values in losses(batch.terms, batch.seeds).items():
                    total = total + share * getattr(loss.weights, name) * values.sum()
                    terms[f"{kind}/{name}"] = values.detach()
        # Lightning averages over the parts, where their shares should add up.
        return {"loss": self.parts * total, "terms": terms, "shown": shown}

    def configure_gradient_clipping(self, *_: object, **__: object) -> None:
        norm = torch.nn.utils.clip_grad_norm_(self.parameters(), self.config.optimizer.clip)
        # In fp16 an overflow is routine: the step is dropped, and the loss scale lowered.
        if self.config.run.precision != "16-mixed" and not norm.isfinite():
            raise DepthMasterError(
                f"the gradient of step {self.steps_done + 1} is not finite; "
                "the last stored model is sound, so start a run with lower rates from it"
            )

    def on_train_batch_end(self, outputs: object, batch: object, batch_idx: int) -> None:
        if self.ends_interval(batch_idx) and self.trainer.is_global_zero:
            state = {
                "step": self.steps_done,
                "network": self.network.state_dict(),
                "optimizer": self.trainer.optimizers[0].state_dict(),
                "loss_scale": self.trainer.precision_plugin.state_dict(),
            }
            write_checkpoint(self.config, state)
            self.store_model()

    def store_model(self) -> None:
        store(self.config.out / MODEL, self.network, self.config.start)


def _one_thread(_: int) -> None:
    cv2.setNumThreads(0)
