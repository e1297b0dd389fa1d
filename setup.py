"""One distribution, which both pip and colcon build."""

from glob import glob

from setuptools import find_packages, setup

NAME = "depthmaster_ros"
ARM, NOT_ARM = "platform_machine == 'aarch64'", "platform_machine != 'aarch64'"

setup(
    name=NAME,
    version="0.1.0",
    description="Metric depth, point clouds and sky masks from one pinhole or 360° camera",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["depthmaster_*"]) + find_packages("training"),
    package_dir={"depthmaster_training": "training/depthmaster_training"},
    package_data={"depthmaster_core.model": ["small.safetensors"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/config/training", glob("config/training/*.yaml")),
        (f"share/{NAME}/config/training/ablations", glob("config/training/ablations/*")),
        # Where `ros2 run` and launch files look for a package's executables.
        (f"lib/{NAME}", glob("scripts/*")),
    ],
    install_requires=[
        "filelock",
        "huggingface_hub",
        "imagecodecs>=2025.3.30",
        "numpy>=1.23",  # earlier ones swallow Pillow's errors, and so accept a damaged image
        f"numpy<2; {ARM} and python_version == '3.10'",  # JetPack 6's binaries are built for it
        "opencv-python-headless",
        f"opencv-python-headless<4.12; {ARM}",  # later ones would replace the system's NumPy 1
        "pillow>=10",
        "pyyaml",
        "rich",
        "safetensors",
        f"torch>=2.6; {NOT_ARM}",
        # With any bound, pip could swap a Jetson's own build for one that cannot use its GPU.
        f"torch; {ARM}",
        "typer>=0.16",
    ],
    extras_require={
        "openvino": ["onnx", "onnxscript", "openvino"],
        "int8": ["nncf", "onnx", "onnxscript", "openvino"],
        "tensorrt": ["onnx", "onnxscript", "tensorrt>=10.3; platform_machine == 'x86_64'"],
        "train": [
            "embreex",
            "h5py",
            "lightning>=2.6",
            "omegaconf",
            "scipy",
            "tensorboard",
        ],
        "bags": ["rosbags>=0.11"],
        "sky": ["transformers"],
    },
    entry_points={"console_scripts": ["depthmaster = depthmaster_cli.main:main"]},
    # colcon would put the command on PATH bound to its own Python, which has no PyTorch.
    options={
        "build_scripts": {"executable": "/usr/bin/env python3"},
        "develop": {"script_dir": f"$base/lib/{NAME}"},  # --symlink-install: pip's command is used
    },
)
