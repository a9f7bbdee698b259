#include "ops/random.h"

#include <cmath>
#include <numbers>

#include "ops/control.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/scans.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

using enum Function;

constexpr int kRounds = 20;
constexpr int kRoundsPerKey = 4;
constexpr std::array kRotations{13, 15, 26, 6, 17, 29, 16, 24};
constexpr std::uint32_t kParity = 0x1bd1'1bda;

std::vector<Type> entropy_type(const Node&) { return {{DType::kUint32, {2}}}; }

const Op kEntropy{.name = "entropy", .primitive = Primitive::kExternal, .arity = 0, .infer = entropy_type};

Value shifted(Function direction, Value x, int bits) { return map(direction, {x, scalar_like(x, bits)}); }

Words halves(Value x) { return {cast(x, DType::kUint32), cast(shifted(kShiftRight, x, 32), DType::kUint32)}; }

Words random_words(const Words& key, const Shape& shape) {
  return threefry(key, halves(reshape(iota(key[0].graph(), product(shape)), shape)));
}

/// As many of the leading bits of `word` as `dtype` holds exactly, after the binary point.
Value fraction(Value word, DType dtype) {
  const int bits = dtype == DType::kFloat64 ? 32 : 24;
  return cast(shifted(kShiftRight, word, 32 - bits), dtype) * std::ldexp(1, -bits);
}

}  // namespace

Family random_ops() { return {&kEntropy}; }

bool is_entropy(const Node& node) { return node.op == &kEntropy; }

Words seeded_key(Graph& graph, std::uint64_t seed, const Shape& iterations) {
  Words key{scalar(graph, DType::kUint32, seed & UINT32_MAX), scalar(graph, DType::kUint32, seed >> 32)};
  for (const Dim& iteration : iterations) key = threefry(key, halves(dimension(graph, iteration)));
  return key;
}

Words fresh_key(Graph& graph) {
  const Value words = graph.add(kEntropy, {}, {{"routine", std::string("entropy")}}).result();
  return {reshape(slice_axis(words, 0, 0, 1), {}), reshape(slice_axis(words, 0, 1, 1), {})};
}

Words threefry(const Words& key, const Words& counter) {
  const Value mixed = map(kXor, {key[0], key[1]});
  const std::array keys{key[0], key[1], map(kXor, {mixed, scalar_like(mixed, kParity)})};
  Value x = counter[0] + keys[0];
  Value y = counter[1] + keys[1];
  for (int round = 1; round <= kRounds; ++round) {
    const int rotation = kRotations[(round - 1) % kRotations.size()];
    x = x + y;
    y = map(kXor, {x, map(kOr, {shifted(kShiftLeft, y, rotation), shifted(kShiftRight, y, 32 - rotation)})});
    if (round % kRoundsPerKey != 0) continue;
    const int injection = round / kRoundsPerKey;
    x = x + keys[injection % keys.size()];
    y = y + (keys[(injection + 1) % keys.size()] + injection);
  }
  return {x, y};
}

Value random_uniform(const Words& key, const Type& type) {
  const Words words = random_words(key, type.shape);
  const Value leading = fraction(words[0], type.dtype);
  if (type.dtype != DType::kFloat64) return leading;
  constexpr int kBits = 53;
  return leading + cast(shifted(kShiftRight, words[1], 64 - kBits), type.dtype) * std::ldexp(1, -kBits);
}

// The transform of Box and Muller.
Value random_normal(const Words& key, const Type& type) {
  const Words words = random_words(key, type.shape);
  const Value radius = sqrt(log(1.0 - fraction(words[0], type.dtype)) * -2);
  return radius * map(kCos, {fraction(words[1], type.dtype) * (2 * std::numbers::pi)});
}

// A draw is the number of running totals that a uniform share of the whole has passed. The totals are float64, in which
// a long tail of unlikely columns still counts.
Value random_categorical(const Words& key, Value logits, const Dim& count) {
  require(logits.graph(), min(logits.dim(1) - 1, 0), {"there is nothing to draw from ", logits.shape()});
  logits = cast(logits, compute_type(logits.dtype()));
  const Value totals = cumulative(kAdd, cast(exp(logits - reduce(kMax, logits, {1}, kKeepDims)), DType::kFloat64), 1);
  const Value whole = slice_axis(totals, 1, totals.dim(1) - 1, 1);
  const Value shares = random_uniform(key, {DType::kFloat64, {logits.dim(0), count}}) * whole;
  return sum(cast(less_equal(expand_dims(totals, {1}), expand_dims(shares, {2})), DType::kInt64), {2});
}

}  // namespace kiln::ops
