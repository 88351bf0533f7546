"""Weights as plain arrays named "<layer>.<part>", and their two file formats."""

import math
import struct
from pathlib import Path

import numpy as np
import safetensors.numpy

from yolo_ped.errors import InputError
from yolo_ped.network.graph import Graph

Weights = dict[str, np.ndarray]
BATCH_NORM_EPSILON = 1e-6  # as OpenCV's Darknet reader has it


def shapes(graph: Graph) -> dict[str, tuple[int, ...]]:
    """Every array that the graph needs, in the order of a Darknet file."""
    found: dict[str, tuple[int, ...]] = {}
    for index, conv in graph.convs.items():
        for part in ("bias", "scale", "mean", "variance") if conv.batch_norm else ("bias",):
            found[f"{index}.{part}"] = (conv.channels,)
        found[f"{index}.weight"] = conv.weight_shape
    return found


def _read_darknet(path: Path, graph: Graph) -> Weights:
    with path.open("rb") as file:
        major, minor = struct.unpack("<2i", file.read(8).ljust(8, b"\x01"))
    header = 20 if major * 10 + minor >= 2 else 16  # the count of images seen grew to 64 bits in version 0.2
    needed, size = header + 4 * graph.weight_count, path.stat().st_size
    if size != needed:
        raise InputError(f"{path}: holds {size:,} bytes, but its cfg needs {needed:,}")
    wanted = shapes(graph)
    ends = np.cumsum([math.prod(shape) for shape in wanted.values()])
    arrays = np.split(np.fromfile(path, "<f4", offset=header), ends[:-1])
    return {name: array.reshape(shape) for (name, shape), array in zip(wanted.items(), arrays, strict=True)}


def _read_safetensors(path: Path, graph: Graph) -> Weights:
    try:
        stored = safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"{path}: not readable as safetensors: {error}") from None
    wanted = shapes(graph)
    for name in [*wanted, *stored]:
        found = stored[name].shape if name in stored else None
        if found != wanted.get(name):
            raise InputError(f"{path}: array {name} has shape {found}, but its cfg needs {wanted.get(name)}")
    return {name: stored[name].astype(np.float32) for name in wanted}


def read_weights(path: Path, graph: Graph) -> Weights:
    weights = (_read_darknet if path.suffix == ".weights" else _read_safetensors)(path, graph)
    for name, array in weights.items():
        if not np.isfinite(array).all() or (name.endswith("variance") and array.min() < 0):
            raise InputError(f"{path}: array {name} is damaged, so the model would see nothing")
    return weights


def darknet_bytes(graph: Graph, weights: Weights) -> bytes:
    return struct.pack("<3iq", 0, 2, 5, 0) + b"".join(weights[n].astype("<f4").tobytes() for n in shapes(graph))


def safetensors_bytes(weights: Weights) -> bytes:
    """Kernels go in half precision, which halves the file. Batch-norm statistics could overflow it."""
    kinds = {name: np.float16 if name.endswith("weight") else np.float32 for name in weights}
    return safetensors.numpy.save({name: np.ascontiguousarray(weights[name], kind) for name, kind in kinds.items()})


def norm_gain(weights: Weights, index: int) -> np.ndarray:
    """What a batch norm multiplies each channel by."""
    return weights[f"{index}.scale"] / np.sqrt(weights[f"{index}.variance"] + np.float32(BATCH_NORM_EPSILON))


def folded(weights: Weights, index: int) -> tuple[np.ndarray, np.ndarray]:
    """One convolution's kernel and bias, with its batch norm folded in."""
    kernel, bias = weights[f"{index}.weight"], weights[f"{index}.bias"]
    if f"{index}.scale" not in weights:
        return kernel, bias
    gain = norm_gain(weights, index)
    return kernel * gain[:, None, None, None], bias - gain * weights[f"{index}.mean"]
