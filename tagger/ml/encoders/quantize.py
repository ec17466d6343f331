"""Shrink an exported graph to int8, spending precision only where it is cheap."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor

from tagger.ml.encoders.transformer import open_session


def shrink(source: Path, target: Path, precision: str, probes: Sequence[Sequence[int]]) -> None:
    """Write `source` with every weight matrix in int8, or for "mixed" all but the narrowing ones."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model = onnx.load(source)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}

    def is_narrowing(node: Any) -> bool:
        weight = weights.get(node.input[1]) if node.op_type == "MatMul" else None
        return weight is not None and weight.dims[0] > weight.dims[1]

    def is_token_lookup(node: Any) -> bool:
        return node.op_type == "Gather" and node.input[0] in weights and node.input[1] == "ids"

    def is_smoothed(node: Any) -> bool:
        return node.op_type == "MatMul" and node.input[1] in weights and not is_narrowing(node)

    def is_reshape(node: Any) -> bool:
        return node.op_type == "Reshape" and node.input[1] not in weights

    watched = {node.input[0] for node in graph.node if is_smoothed(node)}
    seen = _observe(
        model, watched | {node.output[0] for node in graph.node if is_reshape(node)}, probes, target
    )
    _rewrite(
        graph, is_reshape, lambda node: _fixed_shape(graph, node, [run.shape for run in seen[node.output[0]]])
    )
    _rewrite(
        graph, is_smoothed, lambda node: _smoothed(graph, node, weights[node.input[1]], seen[node.input[0]])
    )
    _rewrite(graph, is_token_lookup, lambda node: _half_lookup(node, weights[node.input[0]]))
    if precision == "int8":
        graph.initializer.append(numpy_helper.from_array(np.array(1e-6, dtype=np.float32), "least_scale"))
        _rewrite(graph, is_narrowing, _scaled_by_token)
    quantize_dynamic(
        Extractor(model).extract_model(["ids"], ["vector"]),  # without the nodes that nothing reads now
        target,
        op_types_to_quantize=["MatMul"],
        nodes_to_exclude=[node.name for node in graph.node if precision == "mixed" and is_narrowing(node)],
        per_channel=True,
        reduce_range=True,  # products with 8-bit weights saturate on x86 processors that lack VNNI
        weight_type=QuantType.QInt8,
    )


def _rewrite(graph: Any, matches: Callable[[Any], bool], expand: Callable[[Any], list[Any]]) -> None:
    nodes = [new for node in graph.node for new in (expand(node) if matches(node) else [node])]
    del graph.node[:]
    graph.node.extend(nodes)


def _observe(
    model: Any, names: set[str], probes: Sequence[Sequence[int]], scratch: Path
) -> dict[str, list[Any]]:
    """The value of each named tensor on each probe."""
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    onnx.save(model, scratch)
    del model.graph.output[1:]
    session = open_session(scratch)
    runs = [session.run(list(names), {"ids": np.array([ids], dtype=np.int64)}) for ids in probes]
    return {name: [run[index] for run in runs] for index, name in enumerate(names)}


def _fixed_shape(graph: Any, node: Any, shapes: list[Any]) -> list[Any]:
    """Only the text's length varies, so a constant with one -1 can stand for many small nodes."""
    varies = np.ptp(shapes, axis=0) > 0
    shape = np.where(varies, -1, shapes[0])
    if (shape == -1).sum() <= 1:
        node.input[1] = f"{node.output[0]}/shape"
        graph.initializer.append(numpy_helper.from_array(shape, node.input[1]))
    return [node]


def _smoothed(graph: Any, node: Any, weight: Any, activations: list[Any]) -> list[Any]:
    """Move half of each outlying channel's size into the weights, as in SmoothQuant (Xiao et al., 2023)."""
    rows = node.input[0]
    peaks = np.abs(np.vstack([run.reshape(-1, run.shape[-1]) for run in activations])).max(axis=0)
    scale = np.sqrt(np.maximum(peaks / np.median(peaks), 1)).astype(np.float32)
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * scale[:, None], weight.name))
    node.input[0] = f"{rows}/smoothed"
    if any(tensor.name == f"{rows}/scale" for tensor in graph.initializer):
        return [node]  # queries, keys and values share their input
    graph.initializer.append(numpy_helper.from_array(1 / scale, f"{rows}/scale"))
    return [helper.make_node("Mul", [rows, f"{rows}/scale"], [node.input[0]]), node]


def _half_lookup(node: Any, table: Any) -> list[Any]:
    """The token table is most of a multilingual model's memory, and loses nothing in float16."""
    table.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(table).astype(np.float16), table.name))
    output = node.output[0]
    return [
        helper.make_node("Gather", list(node.input), [f"{output}/half"]),
        helper.make_node("Cast", [f"{output}/half"], [output], to=TensorProto.FLOAT),
    ]


def _scaled_by_token(node: Any) -> list[Any]:
    """Give each token its own int8 range.

    A few tokens have huge activations inside the feed-forward block. With one range for the whole
    text they leave the others a handful of levels.
    """
    (rows, weight), output = node.input, node.output[0]
    high, low, depth, scale, inverse, scaled, product = (f"{output}/{step}" for step in range(7))
    return [
        helper.make_node("ReduceMax", [rows], [high], axes=[-1]),
        helper.make_node("ReduceMin", [rows], [low], axes=[-1]),
        helper.make_node("Neg", [low], [depth]),
        helper.make_node("Max", [high, depth, "least_scale"], [scale]),
        helper.make_node("Reciprocal", [scale], [inverse]),
        helper.make_node("Mul", [rows, inverse], [scaled]),
        helper.make_node("MatMul", [scaled, weight], [product], name=node.name),
        helper.make_node("Mul", [product, scale], [output]),
    ]
