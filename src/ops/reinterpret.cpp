#include "ops/reinterpret.h"

#include "ops/ops.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

DType word_like(DType dtype) { return *parse_dtype(cat("uint", 8 * size_of(dtype))); }

/// Of each part of the type `narrow` in a word like `wide`, in bits.
Value part_offsets(Graph& graph, DType wide, DType narrow) {
  return cast(iota(graph, size_of(wide) / size_of(narrow)) * (8 * size_of(narrow)), word_like(wide));
}

}  // namespace

Value reinterpret(Value x, DType to) {
  const DType from = x.dtype();
  if (size_of(from) == size_of(to)) return bitcast(x, to);
  const Value words = bitcast(x, word_like(from));
  if (size_of(from) > size_of(to)) {
    const Value parts = map(Function::kShiftRight, {expand_dims(words, {-1}), part_offsets(x.graph(), from, to)});
    return bitcast(cast(parts, word_like(to)), to);
  }
  const Value offsets = part_offsets(x.graph(), to, from);
  require(x.graph(), x.dim(-1) - offsets.dim(0), {"cannot read ", x.shape(), cat(" of ", from, " as ", to)});
  return bitcast(reduce(Function::kOr, map(Function::kShiftLeft, {cast(words, word_like(to)), offsets}), {-1}), to);
}

}  // namespace kiln::ops
