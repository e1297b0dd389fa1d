"""The options that several commands share."""

from typing import Annotated

from typer import Option

Model = Annotated[str, Option(help="large, small, or the path of a .safetensors or .pt file.")]
Backend = Annotated[str, Option(help="auto, torch, openvino or tensorrt.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, Option(help="auto, fp32, bf16, fp16 or int8.")]
Threads = Annotated[
    int | None, Option(help="The most to compute with.", show_default="one for each core")
]
Camera = Annotated[str, Option(help="pinhole, equirect, or a calibration file.")]
Format = Annotated[
    str,
    Option(help="samples, hypersim, structured3d, moge, stanford2d3d, matterport3d or panosuncg."),
]
Tokens = Annotated[
    int | None, Option(help="Patches per view; fewer is faster.", show_default="the model's")
]
