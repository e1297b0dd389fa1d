"""Sky labels from a SegFormer, as in the paper."""

import cv2
import numpy as np
import torch
import transformers

from depthmaster_core.errors import DepthMasterError
from depthmaster_core.model.backbone import IMAGENET_MEAN, IMAGENET_STD

_SIDE = 512


class SkyLabeller:
    """name: a Hugging Face repository or a folder, whose model has a class called sky."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        try:
            model = transformers.SegformerForSemanticSegmentation.from_pretrained(name)
        except (OSError, ValueError) as error:
            cause = " ".join(str(error).split())
            raise DepthMasterError(f"cannot load the SegFormer {name}: {cause}") from error
        labels = model.config.id2label or {}
        self._sky = [int(n) for n, label in labels.items() if label.strip().lower() == "sky"]
        if not self._sky:
            raise DepthMasterError(
                f"{name} has no class called sky; use one trained on ADE20K or Cityscapes"
            )
        self._model, self._device = torch.nn.Module.to(model, device).eval(), device

    @torch.inference_mode()
    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        """(H, W, 3) uint8 to (H, W) bool."""
        image = cv2.resize(rgb, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) / 255
        pixels = torch.from_numpy((image - IMAGENET_MEAN) / IMAGENET_STD).float().permute(2, 0, 1)
        odds = self._model(pixels[None].to(self._device)).logits[0].softmax(dim=0)
        return cv2.resize(odds[self._sky].sum(dim=0).cpu().numpy(), rgb.shape[1::-1]) > 0.5
