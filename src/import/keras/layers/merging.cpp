// Layers that make one tensor of several.
#include <algorithm>

#include "import/keras/layers/layers.h"
#include "import/keras/layers/normalization.h"
#include "ops/promotion.h"

namespace kiln::keras {
namespace {

using namespace ops;

Flows of_one_type(Flows flows) {
  DType dtype = flows[0].value().dtype();
  for (const Flow& flow : flows) dtype = promote_types(dtype, flow.value().dtype());
  for (Flow& flow : flows) flow = {cast(flow.value(), dtype), flow.mask()};
  return flows;
}

/// One of a lower rank gains axes just after its batch.
Flows aligned_operands(Call& call) {
  Flows flows = of_one_type(call.operands());
  std::int64_t rank = 0;
  for (const Flow& flow : flows) rank = std::max(rank, flow.value().rank());
  for (Flow& flow : flows) {
    const Value x = flow.value();
    if (x.rank() > 0) flow = {expand_dims(x, axes_between(1, 1 + rank - x.rank())), flow.mask()};
  }
  return flows;
}

/// In Keras 2 a position is padding if it is in any operand. Now it is only if it is in all, and a product, a maximum
/// and a minimum leave out the operands in which it is.
Value merged_mask(const Call& call, const Flows& flows) {
  if (!passes_masks_of_lists(call)) return {};
  const bool unites = !call.is_keras2();
  Value merged;
  for (const Flow& flow : flows) {
    if (!flow.mask() && unites) return {};
    if (flow.mask())
      merged = merged ? map(unites ? Function::kOr : Function::kAnd, {merged, flow.mask()}) : flow.mask();
  }
  return merged;
}

template <Function Combine>
Flows merge(Call& call) {
  const Flows flows = aligned_operands(call);
  Value y = flows[0].value();
  for (const Flow& flow : std::span(flows).subspan(1)) y = map(Combine, {y, flow.value()});
  return {{y, merged_mask(call, flows)}};
}

Flows average_merge(Call& call) {
  const Flow total = merge<Function::kAdd>(call)[0];
  return {{cast(total.value(), call.float_type()) / static_cast<double>(call.operands().size()), total.mask()}};
}

Flows multiply_merge(Call& call) {
  if (call.version() < kListsKeepMasks) return merge<Function::kMul>(call);
  const Flows flows = aligned_operands(call);
  Value y;
  for (const Flow& flow : flows) {
    const Value factor = masked(flow.value(), flow.mask(), 1);
    y = y ? y * factor : factor;
  }
  const Value mask = merged_mask(call, flows);
  return {{masked(y, mask), mask}};
}

template <Function Combine>
Flows extremum_merge(Call& call) {
  if (call.version() < kListsKeepMasks) return merge<Combine>(call);
  const Flows flows = aligned_operands(call);
  const auto or_else = [](const Flow& flow, Value other) {
    return flow.mask() ? where(spread_mask(flow.mask(), other), flow.value(), other) : flow.value();
  };
  Flow y = flows[0];
  for (const Flow& flow : std::span(flows).subspan(1)) {
    const Value next = or_else(flow, y.value());
    y = {map(Combine, {or_else(y, next), next}), merged_mask(call, {y, flow})};
  }
  return {y};
}

Flows concatenate_merge(Call& call) {
  const Flows flows = of_one_type(call.operands());
  const std::int64_t axis = call.integer("axis", -1);
  Values parts;
  for (const Flow& flow : flows) parts.push_back(flow.value());
  const Value y = concat(parts, axis);
  if (!passes_masks_of_lists(call) || std::ranges::none_of(flows, [](const Flow& flow) { return bool(flow.mask()); }))
    return {y};
  Values masks;
  for (const Flow& flow : flows) {
    Shape shape = flow.value().shape();
    shape.back() = 1;
    const Value mask = flow.mask() ? spread_mask(flow.mask(), y) : scalar(call.graph(), DType::kBool, 1);
    masks.push_back(broadcast_to(mask, shape));
  }
  return {{y, reduce(call.is_keras2() ? Function::kAnd : Function::kOr, concat(masks, axis), {-1})}};
}

Value dot_merge(Call& call) {
  const Flows flows = of_one_type(call.operands());
  const Ints given =
      call.attribute("axes").is(Datum::Kind::kList) ? call.integers("axes") : Ints(2, call.integer("axes"));
  if (flows.size() != 2 || given.size() != 2) fail("it takes two tensors, and an axis of each");
  const auto summed_last = [&](int side) {
    const Value x = flows[side].value();
    if (normalize_axis(given[side], x.rank()) == 0) fail("it cannot sum over the batch");
    const Value moved = move_axis(x, given[side], -1);
    return call.flag("normalize") ? unit_length(moved, {-1}, call.is_keras2() ? 1e-12 : 1e-14) : moved;
  };
  const Value a = summed_last(0);
  const Value b = summed_last(1);
  const std::string batch = letters(0, 1);
  const std::string summed = letters(1, 1);
  const std::string left = letters(2, a.rank() - 2);
  const std::string right = letters(a.rank(), b.rank() - 2);
  const Value y = contract(a, b, {batch + left + summed, batch + right + summed, batch + left + right});
  return y.rank() == 1 ? expand_dims(y, {1}) : y;
}

}  // namespace

LayerClasses merging_layers() {
  return {
      {"Add", merge<Function::kAdd>},
      {"Average", average_merge},
      {"Concatenate", concatenate_merge},
      {"Dot", dot_merge},
      {"Maximum", extremum_merge<Function::kMax>},
      {"Minimum", extremum_merge<Function::kMin>},
      {"Multiply", multiply_merge},
      {"Subtract", merge<Function::kSub>},
  };
}

}  // namespace kiln::keras
