"""A sentence encoder as a graph of standard ONNX operators. It follows `models/encoders/bert.py`.

It maps `tokens`, the token table's rows for sentences of one length, to `vectors`.
A tuned vector follows the frozen one. The graph is written by hand because jax2onnx cannot be
installed beside the orbax that we need.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from educe_jax.features.sentences import quantising
from educe_jax.models.encoders import bert
from educe_jax.runtime.encoder.encoding import Pieces
from educe_jax.runtime.encoder.model import TUNED, SentenceModel

_OPSET, _FLOAT, _HALF = 20, onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16
_INPUT_STEPS = 127
_EXAMPLE_PIECES = 6_000  # About so many show what a layer's inputs are like.

Value = str | np.ndarray | np.generic | list[int]  # A node's output, or a constant.


def build(model: SentenceModel, unpooled: int, examples: Sequence[Pieces] = ()) -> bytes:
    """In int8 if there are `examples` to suit the rounding to, and otherwise in float32.

    `unpooled` pieces at the start are left out of the pooling.
    """
    inputs = _layer_inputs(model, examples) if examples else {}
    return _Graph(model, inputs).whole(unpooled).SerializeToString()


def _layer_inputs(model: SentenceModel, examples: Sequence[Pieces]) -> dict[str, np.ndarray]:
    """By each linear layer's name, the rows that it gets in float32."""
    plain = _Graph(model, {})
    built, outputs = plain.whole(0), list(plain.linear_inputs.values())
    built.graph.output.extend(map(helper.make_empty_tensor_value_info, set(outputs)))
    session = onnxruntime.InferenceSession(built.SerializeToString())
    every = sum(map(len, examples)) // _EXAMPLE_PIECES + 1
    tokens = (model.tensors["table"][[pieces]] for pieces in examples[::every])
    found = [session.run(outputs, {"tokens": rows}) for rows in tokens]
    return dict(zip(plain.linear_inputs, map(np.vstack, zip(*found, strict=True)), strict=True))


class _Graph:
    def __init__(self, model: SentenceModel, examples: dict[str, np.ndarray]) -> None:
        self._model, self._examples = model, examples
        self.linear_inputs: dict[str, str] = {}
        self._size = model.tensors["table"].shape[1]
        self._dimension = min(model.usage.dimension or self._size, self._size)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._shape = self._op("Shape", "tokens", end=2)
        self._pieces = self._op("Shape", "tokens", start=1, end=2)

    def whole(self, unpooled: int) -> onnx.ModelProto:
        rows = self._op("Cast", "tokens", to=_FLOAT)
        positions = self._op("Slice", self._tensor("embeddings/positions"), [0], self._pieces)
        x = self._norm(self._op("Add", rows, positions), "embeddings/norm")
        x, bias = self._op("Reshape", x, [-1, self._size]), self._relative_bias()
        for layer in range(self._model.shared_layers):
            x = self._layer(x, str(layer), bias)
        branches = ("", f"{TUNED}/") if self._model.tuned_layers else ("",)
        tops = [self._pool(self._top(x, branch, bias), unpooled) for branch in branches]
        kept = [self._op("Slice", top, [0], [self._dimension], [1]) for top in tops]
        self._nodes.append(helper.make_node("Concat", kept, ["vectors"], axis=1))
        inputs = [
            helper.make_tensor_value_info("tokens", _HALF, ["sentences", "pieces", self._size])
        ]
        shape: list[str | int] = ["sentences", len(kept) * self._dimension]
        outputs = [helper.make_tensor_value_info("vectors", _FLOAT, shape)]
        name = "int8" if self._examples else "float32"
        graph = helper.make_graph(self._nodes, name, inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model_gen_version(graph, opset_imports=opsets)

    def _top(self, x: str, branch: str, bias: str | None) -> str:
        for layer in self._model.tuned_layers:
            x = self._layer(x, f"{branch}{layer}", bias)
        return x

    def _layer(self, x: str, layer: str, bias: str | None) -> str:
        attended = self._attention(self._linear(x, f"{layer}/query_key_value"), bias)
        merged = self._op("Add", x, self._linear(attended, f"{layer}/merge"))
        x = self._norm(merged, f"{layer}/first_norm")
        inner = self._op("Gelu", self._linear(x, f"{layer}/expand"))
        contracted = self._op("Add", x, self._linear(inner, f"{layer}/contract"))
        return self._norm(contracted, f"{layer}/second_norm")

    def _attention(self, joined: str, bias: str | None) -> str:
        heads = self._model.spec.heads
        by_head = self._op("Transpose", self._by_sentence(joined, 3 * heads, -1), perm=[0, 2, 1, 3])
        query, key, value = (
            self._op("Slice", by_head, [at * heads], [(at + 1) * heads], [1]) for at in range(3)
        )
        scores = self._op("MatMul", query, self._op("Transpose", key, perm=[0, 1, 3, 2]))
        scores = self._op("Mul", scores, np.float32((self._size / heads) ** -0.5))
        weights = self._op("Softmax", self._op("Add", scores, bias) if bias else scores)
        attended = self._op("Transpose", self._op("MatMul", weights, value), perm=[0, 2, 1, 3])
        return self._op("Reshape", attended, [-1, self._size])

    def _linear(self, x: str, name: str) -> str:
        kernel, bias = self._tensor(f"{name}/kernel"), self._tensor(f"{name}/bias")
        self.linear_inputs[name] = x
        if not self._examples:
            return self._op("Add", self._op("MatMul", x, kernel), bias)
        layer = quantising.rounded(kernel, bias, self._examples[name])
        even = self._op("Mul", self._op("Sub", x, layer.centre), layer.factors)
        return self._op("Add", self._int8_product(even, layer), layer.bias)

    def _int8_product(self, x: str, layer: quantising.Rounded) -> str:
        """Each row of x has its own scale. One for all would tie a sentence to its batch."""
        largest = self._op("ReduceMax", self._op("Abs", x), [1], keepdims=0)
        largest = self._op("Max", largest, np.float32(1e-12))
        steps = self._op("Div", largest, np.float32(_INPUT_STEPS))
        middle = self._op("Expand", np.uint8(128), self._op("Shape", steps))
        rounded = self._op("QuantizeLinear", x, steps, middle, axis=0)
        sums = self._op("MatMulInteger", rounded, layer.weights, np.uint8(128))
        scaled = self._op("Mul", self._op("Cast", sums, to=_FLOAT), layer.steps)
        return self._op("Mul", scaled, self._op("Unsqueeze", steps, [1]))

    def _relative_bias(self) -> str | None:
        if "relative_bias" not in self._model.tensors:
            return None
        table = self._tensor("relative_bias").T
        buckets = bert.relative_buckets(self._model.max_pieces, table.shape[1]).astype(np.int32)
        ends = self._op("Concat", self._pieces, self._pieces, axis=0)
        return self._op("Gather", table, self._op("Slice", buckets, [0, 0], ends), axis=1)

    def _pool(self, x: str, unpooled: int) -> str:
        spec, states = self._model.spec, self._by_sentence(x, self._size)
        first, last = ([0], [1]) if spec.pooling == "cls" else ([unpooled], self._pieces)
        states = self._op("Slice", states, first, last, [1])
        if spec.pooling == "max":
            pooled = self._op("ReduceMax", states, [1], keepdims=0)
        else:
            # ReduceMean adds in another order when there is only one sentence.
            total = self._op(
                "Gather", self._op("CumSum", states, np.int64(1)), np.int64(-1), axis=1
            )
            pooled = self._op(
                "Div", total, self._op("Cast", self._op("Sub", last, first), to=_FLOAT)
            )
        return self._op("LpNormalization", pooled) if spec.normalise else pooled

    def _by_sentence(self, x: str, *sizes: int) -> str:
        return self._op("Reshape", x, self._op("Concat", self._shape, list(sizes), axis=0))

    def _norm(self, x: str, name: str) -> str:
        scale, bias = (self._tensor(f"{name}/{part}") for part in ("scale", "bias"))
        return self._op("LayerNormalization", x, scale, bias, epsilon=self._model.spec.epsilon)

    def _tensor(self, name: str) -> np.ndarray:
        return self._model.tensors[name].astype(np.float32)

    def _op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, names, [f"n{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])

    def _constant(self, value: Value) -> str:
        self._constants.append(
            numpy_helper.from_array(np.asarray(value), f"c{len(self._constants)}")
        )
        return str(self._constants[-1].name)
