"""What a run shows of itself: progress, curves, pictures, and the samples that it skipped."""

import logging
from collections import defaultdict
from typing import Any

import lightning
import numpy as np
import torch
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from depthmaster_core.products.pictures import colored
from depthmaster_training.module import Training

log = logging.getLogger(__name__)


class Skips(lightning.Callback):
    """Each device names the samples that it cannot read, once. `count` is over all devices."""

    def __init__(self, run: Training) -> None:
        self._run, self.count = run, 0
        self._reasons: set[str] = set()

    def on_train_batch_end(
        self, trainer: lightning.Trainer, _: object, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        reasons = {reason for kind in batch.values() for reason in kind.skipped}
        for reason in sorted(reasons - self._reasons):
            log.warning("skipping %s", reason)
        self._reasons |= reasons
        if self._run.ends_interval(batch_idx):
            by_device = [self._reasons] * trainer.world_size
            if trainer.world_size > 1:
                torch.distributed.all_gather_object(by_device, self._reasons)
            self.count = len(set().union(*by_device))

    def on_train_end(self, trainer: lightning.Trainer, _: object) -> None:
        if self.count and trainer.is_global_zero:
            log.warning("unreadable samples skipped: %d", self.count)


class Monitor(lightning.Callback):
    """Shows the first device's samples."""

    def __init__(self, run: Training, skips: Skips, console: Console) -> None:
        self._run, self._skips, self._console = run, skips, console
        self._terms: dict[str, list[Tensor]] = defaultdict(list)
        self._progress: Progress | None = None

    def on_train_start(self, trainer: lightning.Trainer, _: object) -> None:
        if trainer.is_global_zero:
            config, first = self._run.config, self._run.first_step
            self._board = SummaryWriter(config.out / "logs", purge_step=first + 1)
            columns = MofNCompleteColumn(), TextColumn("{task.fields[loss]}")
            self._progress = Progress(
                *Progress.get_default_columns(),
                *columns,
                console=self._console,
                speed_estimate_period=600,
            )
            self._task = self._progress.add_task("training", True, config.steps, first, loss="")
            self._progress.start()

    def on_train_batch_end(
        self, trainer: lightning.Trainer, _: object, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self._progress is None:
            return
        run, step = self._run, self._run.steps_done
        for name, values in outputs["terms"].items():
            self._terms[name].append(values)
        self._terms["loss"].append(outputs["loss"].detach()[None] * run.config.run.accumulate)
        if not run.ends_step(batch_idx):
            return

        together = torch.stack([torch.cat(values).mean() for values in self._terms.values()])
        means = dict(zip(self._terms, together.tolist(), strict=True))
        self._terms.clear()
        for name, value in (means | {"rate": trainer.optimizers[0].param_groups[0]["lr"]}).items():
            self._board.add_scalar(name, value, step)
        self._progress.update(self._task, completed=step, loss=f"loss {means['loss']:.4f}")
        if run.ends_interval(batch_idx):
            if not self._console.is_terminal:  # as in a cluster's log, which shows no bar
                log.info("step %d of %d: loss %.4f", step, run.config.steps, means["loss"])
            for kind, shown in outputs["shown"].items():
                picture = _picture(batch[kind].rgb[0], *shown)
                self._board.add_image(kind, picture, step, dataformats="HWC")
            self._board.add_scalar("skipped", self._skips.count, step)
            self._board.flush()

    def on_exception(self, *_: object) -> None:
        self.on_train_end()

    def on_train_end(self, *_: object) -> None:
        if self._progress is not None:
            self._progress.stop()
            self._board.close()


def _picture(rgb: Tensor, true: Tensor, points: Tensor) -> np.ndarray:
    """The views side by side, over their true range, over the predicted one."""
    ranges = (np.hstack(list(field.cpu().numpy())) for field in (true, points.norm(dim=-1)))
    return np.vstack([np.hstack(list(rgb.cpu().numpy())), *map(colored, ranges)])
