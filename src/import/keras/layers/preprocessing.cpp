// Preprocessing of numbers and categories.
#include "import/keras/layers/layers.h"
#include "import/keras/layers/normalization.h"
#include "import/keras/literals.h"
#include "ops/lookups.h"
#include "ops/sorting.h"

namespace kiln::keras {
namespace {

using namespace ops;

/// What Keras calls epsilon.
constexpr double kLeastDeviation = 1e-7;

Value setting_like(Call& call, std::string_view name, Value x) {
  return cast(constant(call.graph(), tensor_of(call.attribute(name), DType::kFloat64)), x.dtype());
}

template <Value (*Convert)(Call&)>
Flows keeping_mask_in_keras3(Call& call) {
  return call.is_keras2() ? Flows{Convert(call)} : keeping_mask<Convert>(call);
}

Value rescaling(Call& call) {
  const Value x = call.input();
  const Value scaled = x * setting_like(call, "scale", x);
  return scaled + setting_like(call, "offset", x);
}

Variables adapted_statistics(const Datum& config) {
  const bool adapted = config["mean"].is_null();
  return {{"mean", adapted, Role::kFixed}, {"variance", adapted, Role::kFixed}, {"count", adapted, Role::kFixed}};
}

Value feature_normalization(Call& call) {
  const Value x = widened(call.input());
  const Ints axes = call.axes("axis", x.rank(), Ints());
  const auto statistic = [&](const std::string& name) {
    if (const Value adapted = variable_along(call, name, x, axes)) return adapted;
    Shape kept;
    Shape spread(x.rank(), 1);
    for (const std::int64_t axis : axes) kept.push_back(spread[axis] = x.dim(axis));
    const Value given = setting_like(call, name, x);
    return product(given.shape()) == product(kept) ? reshape(given, spread)
                                                   : reshape(broadcast_to(given, kept), spread);
  };
  const Value center = statistic("mean");
  const Value deviation = maximum(sqrt(statistic("variance")), scalar_like(x, kLeastDeviation));
  return cast(call.flag("invert") ? x * deviation + center : (x - center) / deviation, call.float_type());
}

/// The `output_mode`s but for "int".
Value encode_categories(Call& call, Value indices, const Dim& depth) {
  enum Mode { kOneHot, kMultiHot, kCount };
  if (call.flag("sparse")) unsupported("a sparse result is not supported");
  const auto mode = call.choice<Mode>(
      "output_mode", {{"multi_hot", kMultiHot}, {"binary", kMultiHot}, {"one_hot", kOneHot}, {"count", kCount}});
  if (mode == kOneHot && indices.rank() > 1 && indices.dim(-1) == 1) indices = squeeze(indices, {-1});
  const Value hot = cast(one_hot(indices, depth, indices.rank()), call.float_type());
  if (mode == kOneHot) return hot;
  if (indices.rank() > 2) unsupported("only one sample or a batch of them can be counted, not ", indices.shape());
  return reduce(mode == kCount ? Function::kAdd : Function::kMax, hot, {-2});
}

Value category_encoding(Call& call) {
  return encode_categories(call, cast(call.masked_operands()[0].value(), DType::kInt64), call.integer("num_tokens"));
}

Value discretization(Call& call) {
  call.ignore({"num_bins", "epsilon"});
  if (!call.has("bin_boundaries")) unsupported("boundaries from adapt() are not supported; pass bin_boundaries");
  const Value x = widened(call.input());
  const Value boundaries = setting_like(call, "bin_boundaries", x);
  const Value bins = search_sorted(boundaries, x, true);
  if (call.text("output_mode", "int") != "int") return encode_categories(call, bins, boundaries.dim(0) + 1);
  call.ignore("sparse");
  const Datum& declared = call.layer().config["dtype"];
  return cast(bins, call.is_keras2() ? dtype_named(declared.text()) : DType::kInt32);
}

}  // namespace

LayerClasses preprocessing_layers() {
  return {
      {"CategoryEncoding", category_encoding},
      {"Discretization", discretization},
      {"Normalization", keeping_mask_in_keras3<feature_normalization>, adapted_statistics},
      {"Rescaling", keeping_mask_in_keras3<rescaling>},
  };
}

}  // namespace kiln::keras
