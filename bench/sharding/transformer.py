"""A transformer of any size, as an ONNX file. Its weights are zeros, in a file that takes no room."""

import math
from pathlib import Path

import onnx
import onnx.parser

LAYER = """
  n1@ = LayerNormalization({x}, norm1@)
  qkv@ = MatMul(n1@, attention_in@)
  q@, k@, v@ = Split <axis = 2, num_outputs = 3> (qkv@)
  q_split@ = Reshape(q@, heads)  q_heads@ = Transpose <perm = [0, 2, 1, 3]> (q_split@)
  k_split@ = Reshape(k@, heads)  k_heads@ = Transpose <perm = [0, 2, 3, 1]> (k_split@)
  v_split@ = Reshape(v@, heads)  v_heads@ = Transpose <perm = [0, 2, 1, 3]> (v_split@)
  scores@ = MatMul(q_heads@, k_heads@)
  weights@ = Softmax(scores@)
  mixed@ = MatMul(weights@, v_heads@)
  joined@ = Transpose <perm = [0, 2, 1, 3]> (mixed@)
  attended@ = Reshape(joined@, merged)
  projected@ = MatMul(attended@, attention_out@)
  middle@ = Add({x}, projected@)
  n2@ = LayerNormalization(middle@, norm2@)
  wide@ = MatMul(n2@, mlp_in@)
  active@ = Gelu(wide@)
  narrow@ = MatMul(active@, mlp_out@)
  out@ = Add(middle@, narrow@)
"""


def write(folder: Path, layers: int, width: int, heads: int, batch: int, length: int) -> Path:
    body = "".join(LAYER.replace("@", f"_{i}").format(x=f"out_{i - 1}" if i else "x") for i in range(layers))
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 21]>
    transformer (float[{batch}, {length}, {width}] x) => (float[] y) {{
      heads = Constant <value_ints = [0, 0, {heads}, -1]> ()
      merged = Constant <value_ints = [0, 0, -1]> ()
      {body}
      y = Identity(out_{layers - 1})
    }}""")
    shapes = {"norm1": [width], "attention_in": [width, 3 * width], "attention_out": [width, width]}
    shapes |= {"norm2": [width], "mlp_in": [width, 4 * width], "mlp_out": [4 * width, width]}
    end = 0
    for layer in range(layers):
        for name, shape in shapes.items():
            weight = model.graph.initializer.add(name=f"{name}_{layer}", dims=shape, data_type=onnx.TensorProto.FLOAT)
            weight.data_location, size = onnx.TensorProto.EXTERNAL, 4 * math.prod(shape)
            for key, value in {"location": "transformer.data", "offset": end, "length": size}.items():
                weight.external_data.add(key=key, value=str(value))
            end += size
    with (folder / "transformer.data").open("wb") as data:
        data.truncate(end)
    (folder / "transformer.onnx").write_bytes(model.SerializeToString())
    return folder / "transformer.onnx"
