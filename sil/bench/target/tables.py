"""Pack the two binary uploads of the flight C: a configuration alone, or one with a model."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from flightsw import images
from flightsw.binding import lib
from flightsw.guidance import OnboardGuidance
from flightsw.model import Model, parse_model, tolerance
from flightsw.network import Network
from flightsw.uploaded_files import models_of


def config_table(onboard: OnboardGuidance) -> bytes:
    return images.table(lib.AB_IMAGE_CONFIG, onboard.config)


def model_table(onboard: OnboardGuidance, models: Sequence[Model] = ()) -> bytes:
    """Pack a table for `ab_model_read`. `models`, if given, replace those of `onboard`."""
    parts = (part for model in models or models_of(onboard) for part in _parts(model))
    words = (part.astype(part.dtype.newbyteorder(">")).tobytes() for part in parts)
    return images.table(lib.AB_IMAGE_MODEL, onboard.config, b"".join(words))


def network_of(model: Model) -> Network:
    return Network.read(parse_model(model.data, model.name))


def _parts(model: Model) -> Iterator[Any]:
    network = network_of(model).c_values()
    yield np.array([network[key] for key in ("inputs", "outputs", "layer_count")], np.int32)
    yield from (np.array(network[key], np.float32) for key in ("clip", "mean", "gain"))
    for layer in network["layers"]:
        shape = [layer.get(key, 0) for key in ("inputs", "outputs", "activation", "input_zero")]
        yield np.array(shape, np.int32)
        yield np.array(layer.get("input_step", 0), np.float32)
        yield from (value for value in layer.values() if isinstance(value, np.ndarray))
    inputs, outputs = (
        np.array(rows, np.float32)
        for rows in (model.metadata.check_inputs, model.metadata.check_outputs)
    )
    yield np.array(len(inputs), np.int32)
    yield np.array(tolerance(outputs, model.metadata.precision), np.float32)
    yield np.hstack([inputs, outputs])
