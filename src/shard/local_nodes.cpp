#include "shard/local_nodes.h"

#include <algorithm>

#include "ops/ops.h"
#include "ops/reinterpret.h"
#include "ops/row_updates.h"
#include "shard/lookups.h"

namespace kiln::shard {
namespace {

using namespace ops;

Value local_slice(const Local& local) {
  const Ints steps = local.node.attributes.integers("steps");
  Shape starts = local.node.attributes.dims("starts");
  const Box held = local.operand_box(0);
  const Box box = local.result_box();
  for (std::size_t axis = 0; axis < box.size(); ++axis)
    starts[axis] = starts[axis] + box[axis].start * steps[axis] - held[axis].start;
  return slice(local.operands[0], starts, steps, extents_of(box));
}

Value local_pad(const Local& local) {
  const Box held = local.operand_box(0);
  const Box box = local.result_box();
  if (is_empty(held)) return broadcast_to(local.operands[1], extents_of(box));
  Shape before = local.node.attributes.dims("before");
  Shape after;
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    before[axis] = before[axis] + held[axis].start - box[axis].start;
    after.push_back(box[axis].extent() - before[axis] - held[axis].extent());
  }
  return pad(local.operands[0], local.operands[1], before, after);
}

Value local_concat(const Local& local) {
  const std::int64_t axis = local.node.attributes.integer("axis");
  Values parts = local.operands;
  std::erase_if(parts, [&](Value part) { return part.dim(axis) == 0; });
  return parts.empty() ? local.operands[0] : concat(parts, axis);
}

/// A partial sum is not rounded to 16 bits.
Value local_sum(const Local& local) {
  const Node& node = local.node;
  const DType wide = compute_type(node.types[0].dtype);
  if (!local.is_partial() || wide == node.types[0].dtype) return local.graph.add_like(node, local.operands).result();
  if (node.is(Primitive::kContract)) return contract(local.operands[0], local.operands[1], Einsum::of(node), wide);
  return reduce(combiner_of(node), cast(local.operands[0], wide), node.attributes.integers("axes"));
}

}  // namespace

bool Local::is_partial() const {
  for (std::size_t i = 0; i < part.size(); ++i) {
    if (rule.factors[i].kind == Factor::Kind::kReduced && is_cut(i)) return owners.empty();
  }
  return false;
}

Values compute(const Local& local) {
  if (updates_rows(local.node)) return local_row_update(local);
  switch (local.node.op->primitive) {
    case Primitive::kReshape: return {reshape(local.operands[0], extents_of(local.result_box()))};
    case Primitive::kBroadcast: return {broadcast_to(local.operands[0], extents_of(local.result_box()))};
    case Primitive::kSlice: return {local_slice(local)};
    case Primitive::kPad: return {local_pad(local)};
    case Primitive::kConcat: return {local_concat(local)};
    case Primitive::kReduce:
    case Primitive::kContract: return {local_sum(local)};
    case Primitive::kGather: return {local_gather(local)};
    case Primitive::kScatter: return {local_scatter(local)};
    default: return local.graph.add_like(local.node, local.operands).results();
  }
}

Value combine(const Node& node, Value partials) {
  if (const DType dtype = partials.dtype(); node.is(Primitive::kGather) && is_float(dtype)) {
    // All but one are zero. As floats their sum would lose the sign of a zero.
    const DType bits = size_of(dtype) == 2 ? DType::kUint16 : size_of(dtype) == 4 ? DType::kUint32 : DType::kUint64;
    return reinterpret(reduce(Function::kAdd, reinterpret(partials, bits), {0}), dtype);
  }
  const Function sum = partials.dtype() == DType::kBool ? Function::kOr : Function::kAdd;
  const Function combiner = node.attributes.has("combiner") ? combiner_of(node) : sum;
  return cast(reduce(combiner, partials, {0}), node.types[0].dtype);
}

}  // namespace kiln::shard
