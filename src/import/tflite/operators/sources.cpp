// Operators that make tensors from little more than a shape.
#include "import/shaping.h"
#include "import/tflite/operators/operators.h"
#include "ops/random.h"

namespace kiln::tflite {
namespace {

using namespace ops;

Value fill(Call& call) {
  const Shape shape = call.evaluator().extents(call.input(0));
  return broadcast_to(as_scalar(call.input(1)), shape);
}

Value range_operator(Call& call) {
  const Values bounds{call.input(0), call.input(1), call.input(2)};
  return range(call.evaluator(), bounds[0], bounds[1], bounds[2]);
}

/// LiteRT draws new numbers in each run, even with a seed. So does Kiln, though not the same ones.
Words new_key(Call& call) {
  call.ignore({"seed", "seed2"});
  return fresh_key(call.graph());
}

template <Value (*draw)(const Words&, const Type&)>
Value random_numbers(Call& call) {
  const Shape shape = call.evaluator().extents(call.input(0));
  return draw(new_key(call), {DType::kFloat32, shape});
}

Value multinomial(Call& call) {
  const Dim count = call.evaluator().extents(as_scalar(call.input(1)))[0];
  const Value logits = call.number(0);
  return random_categorical(new_key(call), logits, count);
}

}  // namespace

Operators source_operators() {
  return {
      {"FILL", fill},
      {"MULTINOMIAL", multinomial},
      {"RANDOM_STANDARD_NORMAL", random_numbers<random_normal>},
      {"RANDOM_UNIFORM", random_numbers<random_uniform>},
      {"RANGE", range_operator},
      {"ZEROS_LIKE", +[](Call& call) { return broadcast_to(zero_code(call), call.input(0).shape()); }},
  };
}

}  // namespace kiln::tflite
