"""The native kernel beside onnxruntime and emx-onnx-cgen, and what the whole decision costs.

Every runtime is given the shipped weights and the inputs of real flights, and its outputs are
checked. The peers get the weights in both of Gemm's layouts, and their better time counts."""

import contextlib
import ctypes
import io
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from flightsw.binding import ffi, lib
from flightsw.model import Model, open_session, tolerance
from ground.models.guidance import resolve
from ground.models.in_process import onboard_guidance
from ground.models.quantise import calibrated_int8_policy
from ground.scenario import load_scenario
from ground.sim.recording import record
from sil.bench.campaign.cores import claimed_cores
from sil.bench.harness import Harness, Setup
from tests import emx

HERE = Path(__file__).parent
ROUNDS = 15
EMX_FLAGS = {"-O3 -march=native": [], "-ffast-math": ["-ffast-math"]}


def transposed(data):
    """With each Gemm's weights stored [outputs, inputs], as torch writes them."""
    model = onnx.load_from_string(data)
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 2:
            weights = onnx.numpy_helper.to_array(tensor).T
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights, tensor.name))
    for node in model.graph.node:
        if node.op_type == "Gemm":
            node.attribute.append(onnx.helper.make_attribute("transB", 1))
        elif node.op_type == "DequantizeLinear" and node.attribute:
            node.attribute[0].i = 0
    return model.SerializeToString()


def bound_session(data, ours):
    """onnxruntime with IO binding, all its optimisations and packed weights."""
    from onnxruntime import OrtValue

    session, inputs, outputs = open_session(data, "peer"), ours.inputs.copy(), ours.outputs.copy()
    binding = session.io_binding()
    binding.bind_ortvalue_input("features", OrtValue.ortvalue_from_numpy(inputs))
    binding.bind_ortvalue_output("logits", OrtValue.ortvalue_from_numpy(outputs))
    return partial(session.run_with_iobinding, binding), inputs, outputs


def from_python(run, inputs, outputs, rows, results):
    """The mean of calls timed one by one, so that it includes a reading of the clock."""
    total_ns, clock = 0, time.perf_counter_ns
    for number, row in enumerate(rows):
        inputs[...] = row
        began = clock()
        run()
        total_ns += clock() - began
        results[number] = outputs
    return total_ns / 1e3 / len(rows)


def from_c(timer, function, network, rows, results):
    ends = [(ctypes.c_void_p(array.ctypes.data), array.shape[1]) for array in (rows, results)]
    return timer(function, network, *ends[0], *ends[1], len(rows))


def address(pointer):
    return ctypes.c_void_p(int(ffi.cast("uintptr_t", pointer)))


def best_times_us(rivals, ours, rows):
    """The rivals take turns, so that all meet the same machine."""
    expected, best = ours.evaluate(rows), {}
    for _ in range(ROUNDS):
        for name, rival in rivals:
            results = np.zeros_like(expected)
            best[name] = min(best.get(name, np.inf), rival(rows, results))
            error = np.abs(results - expected).max()
            assert error <= tolerance(expected, ours.metadata.precision), (name, error)
    return best


def show(label, times_us, peer, goal):
    ours, theirs = times_us["native"], times_us[peer]
    aim = f"goal {goal}x" if goal else "no goal"
    print(f"  {label:<46}{ours:8.3f} us  peer {theirs:8.3f} us {theirs / ours:6.2f}x  {aim}")


def against_onnxruntime(data, rows, goal):
    ours = Model(data, "native")
    rivals = [("native", partial(from_python, ours.run, ours.inputs, ours.outputs))]
    for file in (data, transposed(data)):
        rivals.append(("onnxruntime", partial(from_python, *bound_session(file, ours))))
    label = f"{ours.metadata.precision} from Python, onnxruntime"
    show(label, best_times_us(rivals, ours, rows), "onnxruntime", goal)


def against_emx(data, rows, goals, folder):
    ours = Model(data, "native")
    folder.mkdir()
    (folder / "calls.c").write_bytes((HERE / "calls.c").read_bytes())
    timer = emx.build(folder / "calls.c", "-O2").microseconds_a_call
    timer.restype = ctypes.c_double
    kernel = address(ffi.addressof(lib, "ab_network_run"))
    rivals = [("native", partial(from_c, timer, kernel, address(ours.network)))]
    for number, file in enumerate((data, transposed(data))):
        (folder / "model.onnx").write_bytes(file)
        with contextlib.redirect_stdout(io.StringIO()):
            source = emx.generate(folder / "model.onnx", folder / f"model{number}.c")
        for name, flags in EMX_FLAGS.items():
            library = emx.build(
                source, "-O3", "-march=native", "-fno-semantic-interposition", *flags
            )
            rivals.append((name, partial(from_c, timer, library.model, None)))
    times_us = best_times_us(rivals, ours, rows)
    for name, goal in zip(EMX_FLAGS, goals, strict=True):
        show(f"float from C, emx-onnx-cgen {name}", times_us, name, goal)


def network(name, scenario, goals, folder):
    guidance = resolve(name, scenario)
    rows = record(onboard_guidance(guidance, scenario, True, "native"), scenario, 4).inputs[
        "policy"
    ][:, 0]
    print(f"{name} on {scenario.name}, {len(rows)} inputs from flight:")
    against_onnxruntime(guidance.policy, rows, goals[0])
    against_onnxruntime(calibrated_int8_policy(guidance, scenario), rows, goals[1])
    against_emx(guidance.policy, rows, goals[2:], folder / scenario.name)


def show_percentiles(label, times_us, goal_us):
    p50, p99 = np.percentile(times_us, [50, 99])
    goal = f"  goal p99 {goal_us} us" if goal_us else ""
    print(f"  {label:<46}p50 {p50:6.1f} us  p99 {p99:6.1f} us{goal}")


def whole_decision(scenario):
    guidance = resolve("ppo", scenario)
    print(f"The whole {scenario.name} decision, guard on:")
    for backend, target in ("onnxruntime", None), ("native", None), ("native", "host"):
        setup = Setup(scenario, 2027, guidance, backend=backend, target=target)
        with claimed_cores(1) as (core,), Harness(setup, core) as harness:
            times_us = np.concatenate([harness.fly(case).decision_us for case in range(100)])
        side = (
            "the exported C, checking its weights"
            if target
            else f"the Python executive on {backend}"
        )
        show_percentiles(side, times_us, None if target else 150)


def main():
    odyssey = load_scenario("odyssey")
    with tempfile.TemporaryDirectory() as scratch:
        network("ppo", odyssey, (5, None, 2, 1), Path(scratch))
        network("ppo-study", load_scenario("reference"), (2, 2, None, None), Path(scratch))
        whole_decision(odyssey)


if __name__ == "__main__":
    main()
