"""An ONNX graph with its large weights rounded to 8-bit integers: smaller, and faster on a CPU."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bidaf.storage.from_onnx import import_onnxruntime


def quantised(model: Any, transformer: bool) -> Any:
    """From one onnx.ModelProto to another."""
    import_onnxruntime()
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    _unshare_weights(model.graph)
    # With no handler here, its advice (which suits only its other method) would be printed.
    logging.root.addHandler(silence := logging.NullHandler())
    try:
        with TemporaryDirectory() as folder:
            quantize_dynamic(
                model,
                path := Path(folder, "int8.onnx"),
                # Our own networks spend their time in the LSTMs.
                op_types_to_quantize=["MatMul", "Gather"] if transformer else ["LSTM"],
                per_channel=True,
                reduce_range=True,  # or sums overflow on CPUs without VNNI
            )
            return onnx.load(path)
    finally:
        logging.root.removeHandler(silence)


def _unshare_weights(graph: Any) -> None:
    """The quantiser rearranges an LSTM's weights, so passage and question each need a copy."""
    weights = {each.name: each for each in graph.initializer}
    for node in list(graph.node):
        if node.op_type == "Identity" and node.input[0] in weights:
            (copy := graph.initializer.add()).CopyFrom(weights[node.input[0]])
            copy.name = node.output[0]
            graph.node.remove(node)
