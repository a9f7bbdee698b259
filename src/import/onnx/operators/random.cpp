// Operators that draw random numbers.
#include "ops/random.h"

#include <bit>

#include "import/onnx/operators/operators.h"
#include "ops/requirements.h"
#include "ops/training_mode.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Words key_of(Call& call) {
  if (!call.has("seed")) return fresh_key(call.graph());
  return seeded_key(call.graph(), std::bit_cast<std::uint64_t>(call.real("seed")), call.iterations());
}

Type declared_type(Call& call) { return {call.dtype("dtype", DType::kFloat32), to_shape(call.integers("shape"))}; }
Type type_like_input(Call& call) { return {call.dtype("dtype", call.input(0).dtype()), call.input(0).shape()}; }

Type drawn_as(const Type& type) {
  if (!is_float(type.dtype)) fail("it draws floats, not ", type.dtype);
  return {compute_type(type.dtype), type.shape};
}

template <Type (*kTypeOf)(Call&)>
Value normal(Call& call) {
  const Type type = kTypeOf(call);
  const Value spread = random_normal(key_of(call), drawn_as(type)) * call.real("scale", 1);
  return cast(spread + call.real("mean", 0), type.dtype);
}

template <Type (*kTypeOf)(Call&)>
Value uniform(Call& call) {
  const Type type = kTypeOf(call);
  const double low = call.real("low", 0);
  return cast(random_uniform(key_of(call), drawn_as(type)) * (call.real("high", 1) - low) + low, type.dtype);
}

Value bernoulli(Call& call) {
  const Value probability = widened(call.input(0));
  return cast(less(random_uniform(key_of(call), probability.type()), probability), type_like_input(call).dtype);
}

Value multinomial(Call& call) {
  const Value logits = widened(call.input(0));
  if (logits.rank() != 2) fail("expected logits [batch, class], not ", logits.shape());
  const Value drawn = random_categorical(key_of(call), logits, call.integer("sample_size", 1));
  return cast(drawn, call.dtype("dtype", DType::kInt32));
}

Values dropout(Call& call) {
  Graph& graph = call.graph();
  const Value x = call.input(0);
  call.ignore("is_test");
  const auto seed = call.has("seed") ? std::optional<std::uint64_t>(call.integer("seed")) : std::nullopt;
  const Value given_ratio = call.optional_argument("ratio", 1, 12);
  const Value training = call.optional_input(2);
  if (!training || call.evaluator().known_integers(training) == Ints{0}) {
    return {x, full(graph, {call.opset() < 10 ? x.dtype() : DType::kBool, x.shape()}, 1)};
  }
  const Value wide = widened(x);
  const Value asked = given_ratio ? cast(as_scalar(given_ratio), wide.dtype()) : scalar_like(wide, 0.5);
  const Value ratio = where(as_scalar(training), asked, scalar_like(asked, 0));
  require_all(map(Function::kAnd, {less_equal(scalar_like(ratio, 0), ratio), less(ratio, scalar_like(ratio, 1))}),
              {"the ratio must be at least 0 and less than 1"});
  const Words key = seed ? seeded_key(graph, *seed, call.iterations()) : fresh_key(graph);
  // This form is one that a trained graph leaves out.
  if (const auto rate = call.evaluator().known_reals(ratio))
    return {ops::dropout(x, key, rate->front()), dropout_mask(key, x.shape(), rate->front())};
  const Value kept = less_equal(ratio, random_uniform(key, wide.type()));
  return {cast(wide * cast(kept, wide.dtype()) / (1.0 - ratio), x.dtype()), kept};
}

}  // namespace

Operators random_operators() {
  return {
      {"Bernoulli", bernoulli},
      {"Dropout", dropout},
      {"Multinomial", multinomial},
      {"RandomNormal", normal<declared_type>},
      {"RandomNormalLike", normal<type_like_input>},
      {"RandomUniform", uniform<declared_type>},
      {"RandomUniformLike", uniform<type_like_input>},
  };
}

}  // namespace kiln::onnx
