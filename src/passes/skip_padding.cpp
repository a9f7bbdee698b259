#include "passes/skip_padding.h"

#include <algorithm>

#include "ir/estimates.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;

/// Each tap is a kernel.
constexpr std::int64_t kMostTaps = 27;
/// Storing a tap's result and adding it to the others costs as much as this many terms of a sum.
constexpr double kTermsPerStore = 16;
constexpr double kLeastGain = 1.3;

/// One tap along one axis, and the run of outputs for which it is inside the image.
struct Tap {
  std::int64_t number;
  std::int64_t first_output;
  std::int64_t outputs;
  std::int64_t first_input;
};

/// `x`, with a transpose of a pad made into a pad of a transpose.
Value with_pad_last(Value x) {
  if (!x->is(Primitive::kTranspose) || !x->operands[0]->is(Primitive::kPad)) return x;
  const Value padded = x->operands[0];
  const Ints order = x->attributes.integers("permutation");
  return pad(transpose(padded->operands[0], order), padded->operands[1],
             permuted(padded->attributes.dims("before"), order), permuted(padded->attributes.dims("after"), order));
}

/// Those along the `i`th axis of `windows` that ever touch the image.
std::vector<Tap> live_taps(Value windows, std::size_t i) {
  const Value padded = windows->operands[0];
  const auto attribute = [&](const char* name) { return windows->attributes.integers(name)[i]; };
  const std::int64_t axis = attribute("axes");
  const std::int64_t stride = attribute("strides");
  std::vector<Tap> taps;
  for (std::int64_t tap = 0; tap < attribute("sizes"); ++tap) {
    const Dim start = tap * attribute("dilations") - padded->attributes.dims("before")[axis];
    const Dim first = max(ceil_div(-start, stride), 0);
    const Dim count = min(ceil_div(padded->operands[0].dim(axis) - start, stride), windows.dim(axis)) - first;
    if (count.value() > 0) taps.push_back({tap, first.value(), count.value(), (start + first * stride).value()});
  }
  return taps;
}

/// Whether `windows` slides over an image of known size, with zeros along just those axes, and `spec` sums its taps.
bool is_padded_convolution(Value windows, const Einsum& spec) {
  if (!windows->operands[0]->is(Primitive::kPad)) return false;
  const Value padded = windows->operands[0];
  const Value image = padded->operands[0];
  Shape unpadded = padded.shape();
  std::int64_t tap_axis = image.rank();
  for (const std::int64_t axis : windows->attributes.integers("axes")) {
    const char label = spec.left[axis];
    const char tap = spec.left[tap_axis];
    if (!windows.dim(tap_axis++).is_constant() || !image.dim(axis).is_constant() || !windows.dim(axis).is_constant() ||
        !padded->attributes.dims("before")[axis].is_constant() ||
        std::ranges::count(spec.left + spec.result, label) != 2 || std::ranges::count(spec.right, label) != 0 ||
        std::ranges::count(spec.result, label) != 1 || std::ranges::count(spec.left + spec.result, tap) != 1 ||
        std::ranges::count(spec.right, tap) != 1) {
      return false;
    }
    unpadded[axis] = image.dim(axis);
  }
  return unpadded == image.shape() && uniform_value(padded->operands[1]) == 0;
}

Value product_of(const Node& node, const Values& operands, const std::vector<Tap>& taps) {
  const Einsum spec = Einsum::of(node);
  const Value windows = operands[0];
  const Ints axes = windows->attributes.integers("axes");
  Value x = windows->operands[0]->operands[0];
  Value weights = operands[1];
  Shape before(spec.result.size());
  Shape after = before;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    x = slice_axis(x, axes[i], taps[i].first_input, taps[i].outputs, windows->attributes.integers("strides")[i]);
    weights = slice_axis(weights, spec.right.find(spec.left[x.rank() + i]), taps[i].number, 1);
    const std::size_t axis = spec.result.find(spec.left[axes[i]]);
    before[axis] = taps[i].first_output;
    after[axis] = windows.dim(axes[i]) - taps[i].first_output - taps[i].outputs;
  }
  const Value y = emit(*node.op, {expand_dims(x, axes_between(x.rank(), windows.rank())), weights}, node.attributes);
  return y.shape() == node.types[0].shape ? y : pad(y, scalar_like(y, 0), before, after);
}

Value by_taps(const Node& node, Values operands) {
  const Value windows = operands[0] =
      emit(*operands[0]->op, {with_pad_last(operands[0]->operands[0])}, operands[0]->attributes);
  if (!is_padded_convolution(windows, Einsum::of(node))) return {};
  const Ints axes = windows->attributes.integers("axes");
  const std::int64_t all_taps = product(windows->attributes.dims("sizes")).value();
  if (all_taps > kMostTaps) return {};

  std::vector<std::vector<Tap>> parts(1);
  double useful_taps = 1;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    std::vector<std::vector<Tap>> longer;
    double outputs = 0;
    for (const Tap& tap : live_taps(windows, i)) {
      outputs += tap.outputs;
      for (const std::vector<Tap>& part : parts) longer.emplace_back(part).push_back(tap);
    }
    useful_taps *= outputs / typical(windows.dim(axes[i]));
    parts = std::move(longer);
  }
  const double terms = typical(product(node.factors().reduced));
  if (parts.empty() || kLeastGain * (useful_taps / all_taps * terms + (parts.size() - 1) * kTermsPerStore) > terms)
    return {};

  Value total;
  for (const std::vector<Tap>& taps : parts) {
    const Value part = product_of(node, operands, taps);
    total = total ? total + part : part;
  }
  return total;
}

}  // namespace

Graph skip_padding(const Graph& graph) {
  Weights weights;
  return pruned(rewrite(graph, skip_padding, [&](Rewriter& rewriter, const Node& node) {
    const bool may_apply = node.is(Primitive::kContract) && node.types[0].dtype == DType::kFloat32 &&
                           node.operands[0]->is(Primitive::kWindow) && weights.contains(node.operands[1]);
    const Value result = may_apply ? by_taps(node, rewriter.operands(node)) : Value();
    return result ? Values{result} : rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
