"""A model file, checked and loaded on one of the two back ends."""

import re
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from flightsw import onnx_file
from flightsw.binding import fault_of, ffi, lib, pointer
from flightsw.errors import InputError, read_limited, shortened
from flightsw.metadata import Metadata
from flightsw.network import Network, aligned, run_rows
from flightsw.onnx_file import Array, OnnxFile

BACKENDS = ("onnxruntime", "native")
MAX_MODEL_BYTES = 32 * 2**20

# Self-test tolerance, as a fraction of max(1, largest |output|). int8 runtimes round differently.
_TOLERANCES = {"float": 1e-4, "int8": 2e-2}


def read_model(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: no such file; expected an ONNX model")
    try:
        return read_limited(path, MAX_MODEL_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_model(data: bytes, name: str) -> OnnxFile:
    """Parse a model. Refuse one that is not ONNX, or that refers to data in another file."""
    try:
        file = onnx_file.parse(data)
    except ValueError as error:
        raise InputError(f"{name}: damaged, or not an ONNX model ({error})") from error
    if file.has_outside_data:
        raise InputError(
            f"{name}: its weights are stored outside it; expected one self-contained file "
            "such as `aerobrake import` makes"
        )
    return file


def tolerance(expected: Array, precision: str) -> float:
    """How far outputs may be from `expected` when another runtime computes them."""
    return _TOLERANCES[precision] * max(1.0, float(np.abs(expected).max()))


def open_session(data: bytes, name: str, options: Any = None) -> Any:
    """Open an onnxruntime session that runs on the calling thread only."""
    import onnxruntime

    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # failures come back as exceptions
    try:
        return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no narrower base class
        raise InputError(f"{name}: {_why_unloadable(str(error))}") from error


def _why_unloadable(message: str) -> str:
    if highest := re.search(r"is till opset (\d+)", message):
        return (
            f"its opset is too new for this onnxruntime; export it with opset {highest[1]} or lower"
        )
    plain = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : |/\S+:\d+ .*?\(.*?\) ", "", message)
    return f"onnxruntime cannot load it: {shortened(plain, 250)}"


class Model:
    """Fill `inputs`, call `run`, read `outputs`. Loading fails unless the self-test passes."""

    run: Callable[[], None]
    network: Any  # the `ab_network *`, on the native back end

    def __init__(self, data: bytes, backend: str = "onnxruntime", name: str = "policy.onnx"):
        if backend not in BACKENDS:
            raise InputError(f"the back end is {backend!r}; expected {' or '.join(BACKENDS)}")
        file = parse_model(data, name)
        self.data, self.backend, self.name = data, backend, name
        self.metadata = Metadata.read(file, name)
        self.inputs = aligned(np.zeros(self.metadata.input_shape, np.float32))
        self.outputs = aligned(np.zeros(self.metadata.output_shape, np.float32))
        self._weights = self._load_native(file) if backend == "native" else self._load_session(file)
        self._checksum = self._weights_checksum()
        self._check_inputs = np.array(self.metadata.check_inputs, np.float32)
        self._check_outputs = np.array(self.metadata.check_outputs, np.float32)
        self._tolerance = tolerance(self._check_outputs, self.metadata.precision)
        if not self.self_test():
            raise InputError(f"{name}: it does not reproduce its own check vectors on {backend}")

    def evaluate(self, rows: Array) -> Array:
        if self.backend == "native":
            return run_rows(self.network, rows)
        results = np.empty((len(rows), self.outputs.shape[1]), np.float32)
        batch = len(self.inputs)
        for start in range(0, len(rows), batch):
            count = min(batch, len(rows) - start)
            self.inputs[:count] = rows[start : start + count]
            self.run()
            results[start : start + count] = self.outputs[:count]
        return results

    def at_full_width(self) -> tuple[Array, Array, Callable[[], None]]:
        """Return a surrogate's `inputs`, `outputs` and `run`, as the flight C lays out its rows.
        One of format 1 or 2 reads and writes only their first columns."""
        if not self.metadata.is_narrow:
            return self.inputs, self.outputs, lambda: self.run()
        inputs = np.zeros((len(self.inputs), lib.AB_SURROGATE_INPUTS), np.float32)
        outputs = np.zeros((len(self.inputs), lib.AB_SURROGATE_OUTPUTS), np.float32)

        def run() -> None:
            self.inputs[:] = inputs[:, : self.inputs.shape[1]]
            self.run()
            outputs[:, : self.outputs.shape[1]] = self.outputs

        return inputs, outputs, run

    def intact(self) -> bool:
        """Whether the loaded weights (and, if native, their C struct) still match their CRC."""
        return self._weights_checksum() == self._checksum

    def self_test(self) -> bool:
        """Check the weights' checksum, then run the check vectors to test the inference code."""
        if not self.intact():
            return False
        errors = np.abs(self.evaluate(self._check_inputs) - self._check_outputs)
        return bool((errors <= self._tolerance).all())

    def flip_bit(self, number: int) -> None:
        """Flip bit `number` (modulo the bit count) of the loaded weights, as radiation would."""
        at, bit = divmod(number, 8)
        at %= max(1, sum(array.nbytes for array in self._weights))
        for array in self._weights:
            if 0 <= at < array.nbytes:
                array.reshape(-1).view(np.uint8)[at] ^= 1 << bit
            at -= array.nbytes

    def _weights_checksum(self) -> int:
        checksum = 0
        for array in self._weights:
            checksum = zlib.crc32(array.data, checksum)
        return checksum

    def _check_shapes(self, found: list[list[int]]) -> None:
        expected = [list(self.inputs.shape), list(self.outputs.shape)]
        if found != expected:
            raise InputError(f"{self.name}: its input and output are {found}; expected {expected}")

    def _load_native(self, file: OnnxFile) -> list[Array]:
        if self.metadata.obstacle:
            raise InputError(f"{self.name}: the C cannot run it: {self.metadata.obstacle}")
        network = Network.read(file)
        self._check_shapes([[len(self.inputs), network.widths[end]] for end in (0, -1)])
        if not network.fits_kernel:
            raise InputError(f"{self.name}: layers of {network.widths} are more than the C takes")
        self.network, weights = network.to_c()
        widths = self.inputs.shape[1], self.outputs.shape[1]
        if fault := fault_of(lib.ab_network_fault(self.network, *widths)):
            raise InputError(f"{self.name}: the C cannot run it: its {fault} is out of range")
        buffers = pointer("float", self.inputs), len(self.inputs), pointer("float", self.outputs)
        self.run = partial(lib.ab_network_run, self.network, *buffers)
        return [*weights, np.frombuffer(ffi.buffer(self.network), np.uint8)]

    def _load_session(self, file: OnnxFile) -> list[Array]:
        """Make onnxruntime use our float weights without copying them, so that the checksum covers
        the memory that inference really reads."""
        import onnxruntime

        wrap = onnxruntime.OrtValue.ortvalue_from_numpy
        options = onnxruntime.SessionOptions()
        weights = {
            name: aligned(tensor)
            for name, tensor in file.tensors.items()
            if tensor.dtype == np.float32 and tensor.ndim and tensor.size
        }
        lent = {name: wrap(array) for name, array in weights.items()}
        for name, value in lent.items():
            options.add_initializer(name, value)
        if self.metadata.precision != "int8":
            options.add_session_config_entry("session.disable_prepacking", "1")
        if self.metadata.obstacle:  # rewriting the graph could copy its weights
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = open_session(self.data, self.name, options)
        self._check_shapes([end.shape for end in session.get_inputs() + session.get_outputs()])
        session.lent = lent  # the session does not itself keep these buffers alive
        binding = session.io_binding()
        binding.bind_ortvalue_input(session.get_inputs()[0].name, wrap(self.inputs))
        binding.bind_ortvalue_output(session.get_outputs()[0].name, wrap(self.outputs))
        self.run = partial(session.run_with_iobinding, binding)
        return list(weights.values())
