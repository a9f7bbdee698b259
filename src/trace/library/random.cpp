// Random numbers, as functions of a key.
#include "ops/random.h"

#include <cmath>

#include "import/slicing.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/rearranging.h"
#include "ops/reinterpret.h"
#include "ops/requirements.h"
#include "ops/training_mode.h"
#include "trace/library.h"
#include "trace/operands.h"
#include "trace/sizes.h"

namespace kiln::trace {
namespace {

using namespace ops;

Words words_of(Value pairs) {
  if (pairs.dtype() != DType::kUint32 || pairs.rank() == 0 || pairs.dim(-1) != 2) {
    fail("expected uint32 with a last axis of 2, not ", pairs.type());
  }
  return {select_along(pairs, -1, 0), select_along(pairs, -1, 1)};
}

Words key_of(Value key) {
  if (key.type() != Type{DType::kUint32, {2}}) fail("a key is uint32[2], as threefry_key gives, not ", key.type());
  return words_of(key);
}

Value pairs_of(const Words& words) { return stack({words[0], words[1]}, -1); }

Value key_from_seed(Value seed) {
  if (!is_integer(seed.dtype()) || seed.rank() != 0) fail("a seed is one integer");
  return reinterpret(cast(seed, DType::kUint64), DType::kUint32);
}

Value encrypted(Value key, Value counters) {
  const Words words = key_of(key);
  return pairs_of(threefry(words, words_of(counters)));
}

// The counters are negative, so that a new key is never among the numbers that its parent gives.
Value split_key(Draft& draft, Value key, const Dim& count) {
  return encrypted(key, reinterpret(-1.0 - iota(draft.graph(), checked_extents(draft, {count})[0]), DType::kUint32));
}

Value random_bits(Draft& draft, Value key, const Shape& shape) {
  const Value positions = reshape(iota(draft.graph(), product(checked_extents(draft, shape))), shape);
  return reinterpret(encrypted(key, reinterpret(positions, DType::kUint32)), DType::kUint64);
}

Type drawn_type(Draft& draft, const Shape& shape, DType dtype) {
  if (dtype != DType::kFloat32 && dtype != DType::kFloat64) fail("dtype must be float32 or float64");
  return {dtype, checked_extents(draft, shape)};
}

Value uniform_between(Draft& draft, Value key, const Shape& shape, const Operand& low, const Operand& high,
                      DType dtype) {
  const Value shares = random_uniform(key_of(key), drawn_type(draft, shape, dtype));
  const Value start = broadcast_to(as_tensor(draft, low, dtype), shape);
  const Value end = broadcast_to(as_tensor(draft, high, dtype), shape);
  const Value drawn = start + (end - start) * shares;
  // Rounding can reach the end.
  return where(equal(drawn, end), start, drawn);
}

Value normal_about(Draft& draft, Value key, const Shape& shape, const Operand& center, const Operand& deviation,
                   DType dtype) {
  const Value standard = random_normal(key_of(key), drawn_type(draft, shape, dtype));
  const Value scaled = standard * broadcast_to(as_tensor(draft, deviation, dtype), shape);
  return scaled + broadcast_to(as_tensor(draft, center, dtype), shape);
}

// Of 64 bits, the remainder is as good as even.
Value whole_numbers(Draft& draft, Value key, const Shape& shape, const Operand& low, const Operand& high) {
  const Value start = broadcast_to(as_tensor(draft, low, DType::kInt64), shape);
  const Value end = broadcast_to(as_tensor(draft, high, DType::kInt64), shape);
  require_all(less(start, end), {"low must be less than high"});
  const Value steps = map(Function::kRem, {random_bits(draft, key, shape), bitcast(end - start, DType::kUint64)});
  return start + bitcast(steps, DType::kInt64);
}

Value drawn_classes(Draft& draft, Value key, Real weights, const Dim& count) {
  expect_rank(weights, 1);
  const Value totals = sum(weights, {-1}, kKeepDims);
  const Value zero = scalar_like(weights, 0);
  require_all(map(Function::kAnd, {less_equal(zero, weights), less(zero, totals)}),
              {"probabilities cannot be negative or NaN, and each row of ", weights.shape(), " needs a positive one"});
  require_all(less(totals, scalar_like(totals, INFINITY)), {"probabilities must be finite"});
  Shape shape(weights.shape().begin(), weights.shape().end() - 1);
  const Value rows = reshape(log(weights), {product(shape), weights.dim(-1)});
  shape.push_back(checked_extents(draft, {count})[0]);
  return reshape(random_categorical(key_of(key), rows, count), shape);
}

}  // namespace

Section random_section() {
  return {
      "Random numbers",
      "A key is uint32[2], and may be an input. Numbers are a function of the key and their position alone, on any CPU "
      "and any number of threads. So draw with a key once, and split it for more.",
      {
          {"threefry_key(seed)", "The key of an integer: its low 32 bits, and then its high ones.", key_from_seed},
          {"threefry_split(key, num=2)", "New keys, as [num, 2].", split_key},
          {"threefry_generate(key, shape)", "Random uint64: `threefry` of each row-major position, low word first.",
           random_bits},
          {"threefry(key, counter)",
           "Threefry-2x32 with 20 rounds, the generator itself, of each pair of uint32 in the last axis of `counter`.",
           encrypted},
          {"uniform(key, shape=(), low=0.0, high=1.0, dtype='float32')",
           "From `low` up to but not including `high`, which broadcast to `shape`.", uniform_between},
          {"normal(key, shape=(), loc=0.0, scale=1.0, dtype='float32')",
           "With the mean `loc` and the standard deviation `scale`, which broadcast to `shape`.", normal_about},
          {"randint(key, shape, low, high)",
           "int64 from `low` up to but not including `high`, which broadcast to `shape`.", whole_numbers},
          {"multinomial(key, probabilities, num_samples=1)",
           "Draws int64 positions in the last axis, with replacement and as PyTorch does, as [..., num_samples]. The "
           "probabilities need not sum to one.",
           drawn_classes},
          {"dropout(x, rate, key=None)",
           "Makes zero of each element with the probability `rate`, and divides the others by `1 - rate`. Without a "
           "key each run draws a new one, and a [Trainer](training.md) draws it from its seed.",
           [](Real x, double rate, const std::optional<Value>& key) {
             return dropout(x, key ? key_of(*key) : fresh_key(x.graph()), rate);
           }},
      }};
}

}  // namespace kiln::trace
