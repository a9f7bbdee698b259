#pragma once

#include "ir/graph.h"
#include "ops/control.h"
#include "ops/sources.h"
#include "support/error.h"

namespace kiln::autodiff {

inline bool starts_at_zero(Value counter) {
  return counter->is(Primitive::kDimension) ? counter->attributes.dim("value") == 0 : ops::uniform_value(counter) == 0;
}

/// The first value that a loop carries counts its iterations, if an importer, a trace or `ops::recur` built it.
inline void expect_counter(const Node& loop) {
  const Graph& body = loop.attributes.region("body");
  const bool is_scalar = !loop.types.empty() && loop.types[0] == Type{DType::kInt64, {}};
  const Value next = is_scalar ? body.outputs()[1].value : Value();
  if (!next || !next->is(Function::kAdd) || next->operands[0] != body.inputs()[0].value ||
      ops::uniform_value(next->operands[1]) != 1 || !starts_at_zero(loop.operands[1])) {
    unsupported(ops::error_prefix(loop.origins), "the loop does not count its iterations in its first value");
  }
}

}  // namespace kiln::autodiff
