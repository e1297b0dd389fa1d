"""Prints, as JSON, the members of TensorRT's bindings with their docstrings, which hold signatures.

python tensorrt_signatures.py FOLDER MAJOR SCRATCH

The bindings import only beside TensorRT's libraries, so empty ones are compiled in their place.
"""

import ctypes
import json
import subprocess
import sys
from pathlib import Path

ENTRY_POINTS = [
    *(f"createInfer{kind}_INTERNAL" for kind in ("Builder", "Refitter", "Runtime")),
    *(f"createNvOnnxParser{kind}_INTERNAL" for kind in ("", "Refitter")),
    *("getPluginRegistry", "getBuilderPluginRegistry"),
    *("getNvOnnxParserVersion", "initLibNvInferPlugins"),
]

if __name__ == "__main__":
    folder, major, scratch = sys.argv[1:]
    source = "".join(f"long {name}() {{ return 0; }}\n" for name in ENTRY_POINTS)
    for library in ("nvinfer", "nvonnxparser", "nvinfer_plugin"):
        path = Path(scratch, f"lib{library}.so.{major}")
        command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
    sys.path.insert(0, folder)
    import tensorrt_bindings as trt

    classes = {name: kind for name, kind in vars(trt).items() if isinstance(kind, type)}
    members = {
        f"{name}.{member}": str(getattr(getattr(kind, member, None), "__doc__", ""))
        for name, kind in classes.items()
        for member in dir(kind)
    }
    print(json.dumps(members))
