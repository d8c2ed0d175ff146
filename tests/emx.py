"""Compile and run an ONNX file with emx-onnx-cgen, an independent ONNX-to-C compiler."""

import ctypes
import subprocess

import numpy as np
from emx_onnx_cgen.cli import main


def generate(model_path, source_path):
    """Generate C with the weights inline and no temporaries on the heap."""
    options = ["--large-weight-threshold", "0", "--large-temp-threshold", "0"]
    assert main(["compile", str(model_path), str(source_path), *options]) == 0
    return source_path


def build(source_path, *flags):
    """Link without `flags`: linking with -ffast-math would flush denormals in this process."""
    stem = source_path.with_name(source_path.stem + "".join(flags))
    subprocess.run(["cc", *flags, "-fPIC", "-c", source_path, "-o", f"{stem}.o"], check=True)
    subprocess.run(["cc", "-shared", f"{stem}.o", "-lm", "-o", f"{stem}.so"], check=True)
    return ctypes.CDLL(f"{stem}.so")


def run(library, inputs, shape):
    outputs = np.zeros(shape, np.float32)
    library.model(*(array.ctypes.data_as(ctypes.c_void_p) for array in (inputs, outputs)))
    return outputs
