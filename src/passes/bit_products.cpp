#include "passes/bit_products.h"

#include <algorithm>
#include <cmath>

#include "ops/dots.h"
#include "ops/ops.h"
#include "passes/dead_code.h"
#include "passes/parameters.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "passes/sampling.h"
#include "passes/summed_axis.h"

namespace kiln::passes {
namespace {

using namespace ops;
using enum Function;

constexpr std::int64_t kWordBits = 32;
/// With fewer channels, most of a word would be empty.
constexpr std::int64_t kLeastChannels = 16;
/// From this many words on, a vector of them is packed at once.
constexpr std::int64_t kManyWords = 16;
/// A float32 counts exactly up to here.
constexpr std::int64_t kLongestSum = 1 << 24;

bool is_zero_pad(Value x) { return x->is(Primitive::kPad) && uniform_value(x->operands[1]) == 0; }

bool is_bits(Value x) {
  if (x.dtype() == DType::kBool) return true;
  if (x->op->is_view() || is_zero_pad(x) || x->is(kCast))
    return is_bits(x->operands[0]) && x.dtype() != DType::kFloat8E8M0Fnu;
  return x->is(kAnd) && uniform_value(x->operands[1]) == 1;
}

/// Whether each element of `x` is -1, 0, 1 or NaN. `above` and `below` are known not to be so of zero.
bool is_signs(Value x, Value not_above = {}, Value not_below = {}) {
  if (const std::optional<double> value = uniform_value(x)) return *value == 0 || std::abs(*value) == 1;
  if (x == not_above && x == not_below) return true;
  if (x->op->is_view() || is_zero_pad(x)) return is_signs(x->operands[0]);
  if (!x->is(kSelect) || !uniform_value(x->operands[1]) || !is_signs(x->operands[1])) return false;
  if (const Value test = x->operands[0]; test->is(kLess)) {
    if (uniform_value(test->operands[0]) == 0) not_above = test->operands[1];
    if (uniform_value(test->operands[1]) == 0) not_below = test->operands[0];
  }
  return is_signs(x->operands[2], not_above, not_below);
}

/// `change_axis`, for a change that keeps the rank and makes zeros of zeros. It goes under a pad too.
Value change_channels(Value x, std::int64_t axis, const std::function<Value(Value)>& change) {
  return change_axis(x, axis, [&](Value image) {
    if (!is_zero_pad(image) || image.dim(axis) != image->operands[0].dim(axis)) return change(image);
    const Value inside = change(image->operands[0]);
    return redo(image.node(), {inside, scalar_like(inside, 0)});
  });
}

/// The bools along `axis` as uint32. Their order is whatever is fastest, but the same for the same extent.
Value pack(Value truths, std::int64_t axis) {
  const Dim words = ceil_div(truths.dim(axis), kWordBits);
  const bool bits_first = words.value() >= kManyWords;
  Shape after(truths.rank());
  after[axis] = words * kWordBits - truths.dim(axis);
  truths = pad(truths, scalar_like(truths, 0), Shape(after.size()), after);
  truths = split_axis(truths, axis, bits_first ? Shape{kWordBits, words} : Shape{words, kWordBits});
  const std::int64_t within = bits_first ? axis : axis + 1;
  Ints powers;
  for (int bit = 0; bit < kWordBits; ++bit) powers.push_back(std::int64_t{1} << bit);
  Ints shape(truths.rank() - within, 1);
  shape[0] = kWordBits;
  const Value bits = constant(truths.graph(), Tensor::of_integers(DType::kUint32, shape, powers));
  return reduce(kOr, where(truths, bits, scalar_like(bits, 0)), {within});
}

Value positive(Value x) { return less(scalar_like(x, 0), x); }

Value bit_product(const Node& node, const Values& operands, Weights& weights) {
  const Einsum spec = Einsum::of(node);
  const std::array labels{spec.left, spec.right};
  const int data = weights.contains(operands[0]) ? 1 : 0;
  const DType dtype = node.types[0].dtype;
  const std::optional<char> letter = is_plain(spec) ? channel_letter(operands[data], labels[data], spec) : std::nullopt;
  if (!letter || dot_of(node) != Dot::kNone || weights.contains(operands[data])) return {};
  const auto axis = [&](int side) -> std::int64_t { return labels[side].find(*letter); };
  if (operands[0].dim(axis(0)).value() < kLeastChannels ||
      range_of(product(node.factors().reduced)).upper > kLongestSum)
    return {};
  const auto common_bits = [&](const std::function<Value(Value, std::int64_t)>& words_of) {
    Values words;
    for (const int side : {0, 1})
      words.push_back(change_channels(operands[side], axis(side), [&](Value x) { return words_of(x, axis(side)); }));
    return contract(words[0], words[1], spec, Dot::kCommonBits);
  };
  if (std::ranges::all_of(operands, is_bits)) {
    return cast(common_bits([](Value x, std::int64_t along) { return pack(cast(x, DType::kBool), along); }), dtype);
  }

  const Value weight = operands[1 - data];
  if (!is_float(dtype) || !is_signs(operands[data]) || !weights.contains(weight)) return {};
  if (!is_signs(weight) && sampled_share(weight, [](double value) { return std::abs(value) == 1; }) < 1) return {};
  if (!is_always(equal(abs(weight), scalar_like(weight, 1)))) return {};
  // The sum is how many signs agree, less how many of the others are not zero.
  const Value agreeing = common_bits(
      [](Value x, std::int64_t along) { return concat({pack(positive(x), along), pack(positive(-x), along)}, along); });
  const DType wide = compute_type(dtype);
  const Value present = change_channels(operands[data], axis(data),
                                        [&](Value x) { return sum(cast(abs(x), wide), {axis(data)}, kKeepDims); });
  return cast(cast(agreeing, wide) * 2 - summed(present, labels[data], spec), dtype);
}

}  // namespace

Graph use_bit_products(const Graph& graph) {
  Weights weights;
  return pruned(rewrite(graph, use_bit_products, [&](Rewriter& rewriter, const Node& node) {
    const Value result = node.is(Primitive::kContract) ? bit_product(node, rewriter.operands(node), weights) : Value();
    return result ? Values{result} : rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
