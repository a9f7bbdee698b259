// Preprocessing of numbers and categories.
#include "import/keras/layers/layers.h"
#include "import/keras/layers/normalization.h"
#include "import/keras/literals.h"
#include "ops/arithmetic.h"
#include "ops/key_table.h"
#include "ops/lookups.h"
#include "ops/requirements.h"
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

Variables adapted_vocabulary(const Datum& config) {
  return {{"vocabulary", config["vocabulary"].is_null(), Role::kAsset}};
}

/// Without the tokens for padding and for unknown numbers, with which a saved vocabulary may start.
Value vocabulary_after(Call& call, const Ints& special) {
  if (call.attribute("vocabulary").is(Datum::Kind::kText)) unsupported("a vocabulary in a file is not supported");
  Value saved = call.variable("vocabulary");
  if (!saved) saved = constant(call.graph(), tensor_of(call.attribute("vocabulary"), DType::kInt64));
  saved = cast(flattened(saved), DType::kInt64);
  const Dim count = std::min(std::ssize(special), saved.dim(0).value());
  if (call.static_integers(slice_axis(saved, 0, 0, count), "vocabulary") != special) return saved;
  return slice_axis(saved, 0, count, saved.dim(0) - count);
}

/// The indices are one for padding if it has a token, then some for unknown numbers, and then the vocabulary's.
Value integer_lookup(Call& call) {
  constexpr std::int64_t kMostUnknowns = 1 << 20;
  call.ignore({"vocabulary_dtype", "vocabulary_size", "has_input_vocabulary", "salt"});
  call.choice<bool>("oov_method", {{"floormod", true}});
  const Value x = cast(call.masked_operands()[0].value(), DType::kInt64);
  const auto number = [&](std::int64_t value) { return constant(call.graph(), tensor_of(value, DType::kInt64)); };
  const bool gives_indices = call.text("output_mode", "int") == "int";
  const std::int64_t first_unknown = call.has("mask_token") && gives_indices ? 1 : 0;
  const std::int64_t unknowns = call.integer("num_oov_indices", 1);
  if (unknowns < 0 || unknowns > kMostUnknowns) fail("it cannot have ", unknowns, " indices for unknown numbers");
  const std::int64_t padding = call.integer("mask_token", 0);
  const std::int64_t unknown = call.integer("oov_token", -1);
  Ints special(first_unknown, padding);
  special.insert(special.end(), unknowns, unknown);
  const Value tokens = vocabulary_after(call, special);
  const Value indices = iota(call.graph(), tokens.dim(0)) + number(std::ssize(special));
  call.ignore({"max_tokens", "pad_to_max_tokens"});
  if (gives_indices) call.ignore("sparse");

  if (call.flag("invert")) {
    const Value found = look_up({indices, tokens}, x, number(unknown));
    return call.has("mask_token") ? where(equal(x, number(0)), number(padding), found) : found;
  }
  const Value spare = unknowns == 0 ? number(-1) : floor_mod(x, number(unknowns)) + number(first_unknown);
  Value found = look_up({tokens, indices}, x, spare);
  const Dim depth = call.flag("pad_to_max_tokens") ? call.integer("max_tokens") : tokens.dim(0) + std::ssize(special);
  // In an encoding, padding is beyond every category.
  const Value padded = dimension(call.graph(), gives_indices ? 0 : depth);
  if (call.has("mask_token")) found = where(equal(x, number(padding)), padded, found);
  if (unknowns == 0) require_all(less(number(-1), found), {"a number is not in the vocabulary"});
  if (gives_indices) return found;
  return cast(encode_categories(call, found, depth), call.is_keras2() ? call.float_type() : DType::kInt64);
}

}  // namespace

LayerClasses preprocessing_layers() {
  return {
      {"CategoryEncoding", category_encoding},
      {"Discretization", discretization},
      {"IntegerLookup", integer_lookup, adapted_vocabulary},
      {"Normalization", keeping_mask_in_keras3<feature_normalization>, adapted_statistics},
      {"Rescaling", keeping_mask_in_keras3<rescaling>},
  };
}

}  // namespace kiln::keras
