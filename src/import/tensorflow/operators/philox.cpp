#include "import/tensorflow/operators/philox.h"

#include <cmath>
#include <numbers>

#include "import/slicing.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "support/error.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

constexpr int kPhiloxRounds = 10;
constexpr std::array<std::uint32_t, 2> kMultipliers{0xd251'1f53, 0xcd9e'8d57};
constexpr std::array<std::uint32_t, 2> kKeySteps{0x9e37'79b9, 0xbb67'ae85};
/// The key under which seeds are scrambled.
constexpr std::int64_t kSeedKey = 0x0246'1e29'3ec8'f720;
constexpr int kWordsPerBlock = 4;

Value low_word(Value x) { return cast(x, DType::kUint32); }
Value high_word(Value x) { return low_word(map(kShiftRight, {x, scalar_like(x, 32)})); }

/// The words of the blocks at `offsets` from the counter, along a new last axis.
Value blocks_at(const Philox& stream, Value offsets) {
  const Value low = stream.counter[0] + cast(offsets, DType::kUint64);
  const Value high = stream.counter[1] + cast(less(low, stream.counter[0]), DType::kUint64);
  Values words{low_word(low), high_word(low), low_word(high), high_word(high)};
  std::array key{low_word(stream.key), high_word(stream.key)};
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const Value first = cast(words[0], DType::kUint64) * kMultipliers[0];
    const Value second = cast(words[2], DType::kUint64) * kMultipliers[1];
    words = {map(kXor, {map(kXor, {high_word(second), words[1]}), key[0]}), low_word(second),
             map(kXor, {map(kXor, {high_word(first), words[3]}), key[1]}), low_word(first)};
    key = {key[0] + kKeySteps[0], key[1] + kKeySteps[1]};
  }
  for (Value& word : words) word = expand_dims(word, {-1});
  return concat(words, -1);
}

/// The even and the odd elements along the last axis.
std::array<Value, 2> alternate(Value x) {
  const Dim half = floor_div(x.dim(-1), 2);
  return {slice_axis(x, -1, 0, half, 2), slice_axis(x, -1, 1, half, 2)};
}

Value joined_words(Value low, Value high) {
  const Value raised = map(kShiftLeft, {cast(high, DType::kUint64), scalar(high.graph(), DType::kUint64, 32)});
  return map(kOr, {raised, cast(low, DType::kUint64)});
}

/// The low bits of each word, or of each pair of them, become the mantissa.
Value fractions(Value words, DType dtype) {
  if (!is_float(dtype)) fail("it draws floats, not ", dtype);
  const int bits = dtype == DType::kFloat64 ? 52 : dtype == DType::kFloat32 ? 23 : dtype == DType::kFloat16 ? 10 : 7;
  if (dtype == DType::kFloat64) words = joined_words(alternate(words)[1], alternate(words)[0]);
  const Value mantissas = map(kAnd, {words, scalar_like(words, std::ldexp(1, bits) - 1)});
  return cast(cast(mantissas, compute_type(dtype)) * std::ldexp(1, -bits), dtype);
}

/// The transform of Box and Muller, in the `compute_type` of `dtype`.
Value normals(Value words, DType dtype) {
  constexpr double kLeastFraction = 1e-7;
  const auto [first, second] = alternate(fractions(words, compute_type(dtype)));
  const Value radius = expand_dims(sqrt(log(clamp(first, kLeastFraction, 1)) * -2), {-1});
  const Value angle = expand_dims(second * (2 * std::numbers::pi), {-1});
  Shape shape = first.shape();
  shape.back() = shape.back() * 2;
  return reshape(concat({map(kSin, {angle}), map(kCos, {angle})}, -1) * radius, shape);
}

int numbers_per_block(DType dtype) { return size_of(dtype) == 8 ? kWordsPerBlock / 2 : kWordsPerBlock; }

/// The numbers of as many blocks as `type` needs.
Value block_numbers(Graph& graph, const Type& type) {
  return iota(graph, ceil_div(product(type.shape), numbers_per_block(type.dtype)));
}

Value cut_to(Value numbers, const Type& type) {
  return reshape(slice_axis(flattened(cast(numbers, type.dtype)), 0, 0, product(type.shape)), type.shape);
}

}  // namespace

Philox Philox::from_seeds(Value seeds) {
  Graph& graph = seeds.graph();
  const Values wide = split_along(cast(cast(seeds, DType::kInt64), DType::kUint64), 0, {1, 1});
  const Value key = constant(graph, Tensor::of_integers(DType::kUint64, {}, Ints{kSeedKey}));
  const Value mixed = Philox{key, {as_scalar(wide[0]), as_scalar(wide[1])}}.bits({DType::kUint64, {2}});
  return {select_along(mixed, 0, 0), {scalar_like(mixed, 0), select_along(mixed, 0, 1)}};
}

Value Philox::bits(const Type& type) const {
  const Value words = blocks_at(*this, block_numbers(key.graph(), type));
  return cut_to(size_of(type.dtype) == 8 ? joined_words(alternate(words)[0], alternate(words)[1]) : words, type);
}

Value Philox::uniform(const Type& type) const {
  return cut_to(fractions(blocks_at(*this, block_numbers(key.graph(), type)), type.dtype), type);
}

Value Philox::normal(const Type& type) const {
  return cut_to(normals(blocks_at(*this, block_numbers(key.graph(), type)), type.dtype), type);
}

Value Philox::truncated_normal(const Type& type) const {
  // Each group of results has a stretch of the stream, and takes the first draws there that are small enough. That the
  // first few blocks have too few of those has a chance below 1e-12.
  constexpr int kBlocksPerResult = 64;
  constexpr int kBlocksTried = 6;
  Graph& graph = key.graph();
  const int group = numbers_per_block(type.dtype);
  const Value starts = expand_dims(block_numbers(graph, type), {1}) * (group * kBlocksPerResult);
  const Value words = blocks_at(*this, starts + iota(graph, kBlocksTried));
  const Value draws = normals(reshape(words, {words.dim(0), 1, kBlocksTried * kWordsPerBlock}), type.dtype);
  const Value small = less(abs(draws), scalar_like(draws, 2));
  const Value turn = cumulative(kAdd, cast(small, DType::kInt64), -1, {.exclusive = true});
  const Value taken = map(kAnd, {small, equal(turn, expand_dims(iota(graph, group), {1}))});
  return cut_to(sum(where(taken, draws, scalar_like(draws, 0)), {-1}), type);
}

}  // namespace kiln::tensorflow
