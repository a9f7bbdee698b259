#include "ops/stored.h"

#include "ops/registry.h"

namespace kiln::ops {
namespace {

Factors stored_factors(const Node& node) {
  Factors factors{node.operands[0].shape()};
  factors.operands = {factors.result_index()};
  return factors;
}

const Op kStored{"stored", Primitive::kReshape, 1, stored_factors};
const Op kPacked{"packed", Primitive::kReshape, 1, stored_factors};

}  // namespace

Family stored_ops() { return {&kStored, &kPacked}; }

Value stored(Value x) { return emit(kStored, {x}); }
bool is_stored(const Node& node) { return node.op == &kStored; }

Value packed(Value x) { return emit(kPacked, {x}); }
bool is_packed(const Node& node) { return node.op == &kPacked; }

}  // namespace kiln::ops
