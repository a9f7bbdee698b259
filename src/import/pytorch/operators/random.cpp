// Random numbers, which are new in each run and are not those that PyTorch would draw.
#include "ops/random.h"
#include "import/pytorch/operators/operators.h"
#include "ops/operands.h"
#include "ops/ordering.h"
#include "ops/sorting.h"
#include "ops/training_mode.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

Type drawn_type(Call& call) {
  call.ignore("self");
  const DType dtype = call.result_type() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  return {dtype, call.has("size") ? call.sizes("size") : call.self().shape()};
}

Value unit_draws(Call& call) { return random_uniform(fresh_key(call.graph()), drawn_type(call)); }

Value uniform_draws(Call& call) {
  const double low = call.real("from", 0);
  return unit_draws(call) * (call.real("to", 1) - low) + low;
}

Value normal_draws(Call& call) {
  const Value mean = call.operand("mean", 0);
  const Value deviation = call.operand("std", 1);
  const bool has_shape = call.has("size") || call.has("self");
  const Type type =
      has_shape ? drawn_type(call) : Type{mean.dtype(), broadcast_shapes(mean.shape(), deviation.shape())};
  return random_normal(fresh_key(call.graph()), type) * deviation + mean;
}

Value integer_draws(Call& call) {
  const Value draws = random_uniform(fresh_key(call.graph()), {DType::kFloat64, drawn_type(call).shape});
  const Value low = call.tensor_as("low", DType::kInt64, 0);
  return cast(draws * cast(call.tensor_as("high", DType::kInt64) - low, DType::kFloat64), DType::kInt64) + low;
}

Value coin_flips(Call& call) {
  const Value draws = unit_draws(call);
  const bool is_own = !call.has("p") && !call.statement().is_in_place;
  return less(draws, call.tensor_as(is_own ? "self" : "p", draws.dtype(), 0.5));
}

Value permutation(Call& call) {
  return sort_positions(random_uniform(fresh_key(call.graph()), {DType::kFloat64, {call.size("n")}}), 0, false);
}

Values dropped_out(Call& call) {
  const Value x = call.self();
  const double share = call.real("p");
  if (!call.flag("train", true) || share == 0) return {x, full(call.graph(), {DType::kBool, x.shape()}, 1)};
  const Words key = fresh_key(call.graph());
  return {dropout(x, key, share), dropout_mask(key, x.shape(), share)};
}

/// One draw serves a whole channel.
Value dropped_channels(Call& call) {
  const Value x = call.self();
  const double share = call.real("p");
  if (!call.flag("train") || share == 0) return x;
  expect_rank(x, 2);
  Shape channels(x.rank(), 1);
  std::copy_n(x.shape().begin(), 2, channels.begin());
  const Value ones = full(call.graph(), {x.dtype(), channels}, 1);
  return x * dropout(ones, fresh_key(call.graph()), share);
}

Value idle_dropout(Call& call) {
  if (call.flag("train") && call.real("p") != 0)
    unsupported("it is in training mode; call model.eval() before exporting");
  call.ignore("p");
  return call.self();
}

/// The greatest of the weights, each over an exponential draw, are a sample without replacement.
Value weighted_draws(Call& call) {
  const Value weights = widened(call.self());
  const Dim count = call.size("num_samples");
  if (!call.flag("replacement")) {
    return top_positions(weights / -log(random_uniform(fresh_key(call.graph()), weights.type())), -1, count, true);
  }
  const Value drawn = random_categorical(fresh_key(call.graph()),
                                         log(weights.rank() == 1 ? expand_dims(weights, {0}) : weights), count);
  return weights.rank() == 1 ? flattened(drawn) : drawn;
}

}  // namespace

Operators random_operators() {
  return {
      {"alpha_dropout", idle_dropout, Sharing::kIfUnchanged},
      {"bernoulli", coin_flips},
      {"dropout", dropped_out, Sharing::kIfUnchanged},
      {"feature_alpha_dropout", idle_dropout, Sharing::kIfUnchanged},
      {"feature_dropout", dropped_channels, Sharing::kIfUnchanged},
      {"multinomial", weighted_draws},
      {"native_dropout", dropped_out},
      {"normal", normal_draws},
      {"rand", uniform_draws},
      {"rand_like", uniform_draws},
      {"randint", integer_draws},
      {"randint_like", integer_draws},
      {"randn", normal_draws},
      {"randn_like", normal_draws},
      {"randperm", permutation},
      {"uniform", uniform_draws},
  };
}

}  // namespace kiln::pytorch
