"""A tiny decoder, with its attention written in each of the ways that exporters have."""

import numpy as np
import onnx
import onnx.parser

VOCABULARY, HEADS, WIDTH = 50, 2, 16
FEATURES = HEADS * WIDTH
STATE = {"present_key": "past_key", "present_value": "past_value"}
STATE_OPTIONS = [f"--state={output}={input}" for output, input in STATE.items()]

CACHED = f"""
  heads = Constant <value_ints = [0, 0, {HEADS}, {WIDTH}]> ()
  merged = Constant <value_ints = [0, 0, {FEATURES}]> ()
  scale = Constant <value_float = 0.25> ()
  {"".join(f"{x}_split = Reshape({x}, heads) {x}_heads = Transpose <perm = [0, 2, 1, 3]> ({x}_split) " for x in "qkv")}
  present_key = Concat <axis = 2> (past_key, k_heads)
  present_value = Concat <axis = 2> (past_value, v_heads)
"""
SPELLED_OUT = f"""{CACHED}
  turned = Transpose <perm = [0, 1, 3, 2]> (present_key)
  scaled = Mul(turned, scale)
  scores = MatMul(q_heads, scaled)
  weights = Softmax(scores)
  mixed = MatMul(weights, present_value)
  gathered = Transpose <perm = [0, 2, 1, 3]> (mixed)
  attended = Reshape(gathered, merged)
"""
# Two heads of queries share each head of the cache, which is repeated for them.
REPEATS = "".join(
    f"{x}_spaced = Unsqueeze(present_{x}, two) {x}_twice = Expand({x}_spaced, twice) "
    f"{x}s = Reshape({x}_twice, doubled) "
    for x in ("key", "value")
)
REPEATED = f"""{CACHED}
  two = Constant <value_ints = [2]> ()
  twice = Constant <value_ints = [2, 1, 1]> ()
  batch = Shape <end = 1> (present_key)
  total_and_width = Shape <start = 2> (present_key)
  all_heads = Constant <value_ints = [{2 * HEADS}]> ()
  doubled = Concat <axis = 0> (batch, all_heads, total_and_width)
  {REPEATS}
  opposite = Neg(q_heads)
  queries = Concat <axis = 1> (q_heads, opposite)
  turned = Transpose <perm = [0, 1, 3, 2]> (keys)
  scaled = Mul(turned, scale)
  scores = MatMul(queries, scaled)
  weights = Softmax(scores)
  mixed = MatMul(weights, values)
  first, second = Split <axis = 1, num_outputs = 2> (mixed)
  both = Add(first, second)
  gathered = Transpose <perm = [0, 2, 1, 3]> (both)
  attended = Reshape(gathered, merged)
"""
ATTENTION = f"""
  attended, present_key, present_value =
    Attention <is_causal = 1, q_num_heads = {HEADS}, kv_num_heads = {HEADS}> (q, k, v, "", past_key, past_value)
"""
GROUPED = f"""
  attended, present_key, present_value = com.microsoft.GroupQueryAttention
    <num_heads = {HEADS}, kv_num_heads = {HEADS}> (q, k, v, past_key, past_value, last, total)
"""
FORMS = {"spelled_out": SPELLED_OUT, "repeated": REPEATED, "attention": ATTENTION, "grouped": GROUPED}


def write(folder, form="spelled_out", past="past"):
    """`picks` chooses among the logits. One that is out of range fails a run at its very end."""
    cache = f"float[batch, {HEADS}, {past}, {WIDTH}]"
    lengths = ", int32[batch] last, int32 total" if form == "grouped" else ""
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 23, "com.microsoft" : 1]>
    decoder (int64[batch, length] tokens, {cache} past_key, {cache} past_value, int64[3] picks {lengths})
        => (float[] present_key, float[] logits, float[] present_value) {{
      x = Gather(embedding, tokens)
      q = MatMul(x, to_q)
      k = MatMul(x, to_k)
      v = MatMul(x, to_v)
      {FORMS[form]}
      all_logits = MatMul(attended, to_logits)
      logits = Gather <axis = 2> (all_logits, picks)
    }}""")
    random = np.random.default_rng(0)
    shapes = {"embedding": (VOCABULARY, FEATURES), "to_logits": (FEATURES, VOCABULARY)}
    for name, shape in (shapes | {f"to_{x}": (FEATURES, FEATURES) for x in "qkv"}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.standard_normal(shape, "float32") / 2, name))
    onnx.save(model, folder / f"{form}.onnx")
    return folder / f"{form}.onnx"


def steps(lengths, batch=1, form="spelled_out"):
    """The inputs of one run after another, but for the cache."""
    random = np.random.default_rng(1)
    for length, total in zip(lengths, np.cumsum(lengths, dtype=np.int32), strict=True):
        inputs = {"tokens": random.integers(0, VOCABULARY, (batch, length)), "picks": np.int64([3, 20, 41])}
        yield inputs | ({"last": np.full(batch, total - 1), "total": np.array(total)} if form == "grouped" else {})


def empty_cache(batch=1, room=0):
    return {name: np.zeros((batch, HEADS, room, WIDTH), np.float32) for name in STATE.values()}
