#include "passes/narrow_weights.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "ops/ops.h"
#include "ops/rearranging.h"
#include "ops/registry.h"
#include "ops/stored.h"
#include "passes/dead_code.h"
#include "passes/parameters.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "passes/summed_axis.h"

namespace kiln::passes {
namespace {

using namespace ops;
using enum DType;

/// A cast, a zero point, another cast, a scale, a folded factor and a cast to 16 bits.
constexpr int kMostMaps = 6;
constexpr std::int64_t kLongestBlock = 256;
constexpr int kNibble = 4;

bool is_by_element(Value x) { return x->op->is_view() || x->is(Primitive::kMap); }

bool is_repetitive(Value x) {
  return x->is(Primitive::kBroadcast) || (is_by_element(x) && std::ranges::all_of(x->operands, is_repetitive));
}

/// Whether the element of `x` at `index` can change with `variable`.
bool depends_on(Value x, const Index& index, const Dim& variable) {
  if (!is_by_element(x)) return std::ranges::any_of(index, [&](const Dim& each) { return mentions(each, variable); });
  const Index inner = x->op->is_view() ? x->factors().index(0, index) : index;
  return std::ranges::any_of(x->operands, [&](Value operand) { return depends_on(operand, inner, variable); });
}

/// `x`, with one element along each axis where all are the same.
Value without_repeats(Value x) {
  const Factors factors{x.shape()};
  Value result = x;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!depends_on(x, factors.result_index(), factors.variable(axis))) result = slice_axis(result, axis, 0, 1);
  }
  return result;
}

/// The first of `scales` in each block, shaped to broadcast against the parts of `axis`.
Value of_blocks(Value scales, std::int64_t axis, const Shape& parts) {
  return expand_dims(without_repeats(slice_axis(scales, axis, 0, parts[0], (parts[1] * parts[2]).value())),
                     {axis + 1, axis + 2});
}

/// A weight as maps of codes and of repeated scales, which are its leaves.
class Expression {
 public:
  explicit Expression(Value weight) : weight_(weight) {
    const auto note = [&](Value leaf, bool is_codes) { return (is_codes ? codes_ : scales_).emplace_back(leaf); };
    is_valid_ = product(weight.shape()) != 0 && !is_small(weight.shape()) && has_codes(weight, kMostMaps);
    if (is_valid_) rebuild(weight, {}, note);
  }

  /// How to split `axis`: into blocks, the bytes of a block, and the codes of a byte. None if it would save too little.
  std::optional<Shape> parts_of(std::int64_t axis) const {
    if (!is_valid_) return std::nullopt;
    const std::int64_t extent = weight_.dim(axis).value();
    const auto suits = [&](std::int64_t block) {
      const std::int64_t whole = extent / block * block;
      return std::ranges::all_of(scales_, [&](Value scales) {
        const Value blocks = split_axis(slice_axis(scales, axis, 0, whole), axis, {extent / block, block});
        const Value rest = slice_axis(scales, axis, whole, extent - whole);
        return without_repeats(blocks).dim(axis + 1) == 1 && (whole == extent || without_repeats(rest).dim(axis) == 1);
      });
    };
    std::int64_t block =
        suits(extent) ? extent : std::min<std::int64_t>(kLongestBlock, std::bit_floor<std::uint64_t>(extent));
    while (!suits(block)) block /= 2;
    const DType dtype = codes_[0].dtype();
    const std::int64_t in_byte = is_integer(dtype) && bits_of(dtype) <= kNibble && block % 2 == 0 ? 2 : 1;
    const Shape parts{ceil_div(extent, block), block / in_byte, in_byte};
    Dim bytes = floor_div(product(weight_.shape()) * size_of(dtype), in_byte);
    for (const Value& scales : scales_)
      bytes = bytes + product(of_blocks(scales, axis, parts).shape()) * size_of(scales.dtype());
    const bool saves = provably_at_most(bytes * 4, product(weight_.shape()) * size_of(weight_.dtype()) * 3);
    return saves ? std::optional(parts) : std::nullopt;
  }

  Value unpacked(std::int64_t axis, const Shape& parts) const {
    return rebuild(weight_, {}, [&](Value leaf, bool is_codes) {
      const Value split = split_axis(leaf, axis, parts);
      if (is_codes) return parts[2] == 2 ? from_pairs(split, axis + 2) : stored(split);
      const std::optional<double> uniform = uniform_value(leaf);
      return uniform ? full(leaf.graph(), split.type(), *uniform)
                     : broadcast_to(of_blocks(leaf, axis, parts), split.shape());
    });
  }

 private:
  bool widens(Value x) const {
    return x->is(Function::kCast) &&
           size_of(x->operands[0].dtype()) < std::min(size_of(weight_.dtype()), size_of(x.dtype()));
  }

  /// Whether `x` is made of one tensor of codes, and otherwise of what repeats.
  bool has_codes(Value x, int maps) const {
    if (!is_by_element(x) || is_repetitive(x) || x->is(Primitive::kWindow) || maps == 0) return false;
    if (widens(x)) return true;
    Values others = x->operands;
    std::erase_if(others, is_repetitive);
    const bool is_cheap = !x->op->function || info(*x->op->function).cost == 1;
    return is_cheap && others.size() == 1 && has_codes(others[0], maps - x->is(Primitive::kMap));
  }

  /// The maps of `x`, over what `replace` makes of each leaf once `views` have been applied to it.
  Value rebuild(Value x, std::vector<const Node*> views, const std::function<Value(Value, bool)>& replace) const {
    const auto leaf = [&](Value value, bool is_codes) {
      for (const Node* view : std::views::reverse(views)) value = redo(*view, {value});
      return replace(value, is_codes);
    };
    if (is_repetitive(x)) return leaf(x, false);
    if (widens(x)) return cast(leaf(x->operands[0], true), x.dtype());
    if (x->op->is_view()) views.push_back(&x.node());
    Values operands = x->operands;
    for (Value& operand : operands) operand = rebuild(operand, views, replace);
    return x->op->is_view() ? operands[0] : redo(x.node(), operands);
  }

  /// The same numbers as int32, from bytes that each hold the two along `axis`.
  static Value from_pairs(Value codes, std::int64_t axis) {
    const auto shifted = [](Function direction, Value x, int bits) {
      return map(direction, {x, scalar_like(x, bits)});
    };
    const bool is_signed = is_signed_integer(codes.dtype());
    const auto half = [&](int which) { return cast(slice_axis(codes, axis, which, 1), is_signed ? kInt8 : kUint8); };
    const Value low = map(Function::kAnd, {half(0), scalar_like(half(0), (1 << kNibble) - 1)});
    const Value bytes =
        cast(stored(map(Function::kOr, {low, shifted(Function::kShiftLeft, half(1), kNibble)})), kInt32);
    const Value both = broadcast_to(bytes, codes.shape());
    const Value first =
        is_signed ? shifted(Function::kShiftRight, shifted(Function::kShiftLeft, both, 32 - kNibble), 32 - kNibble)
                  : map(Function::kAnd, {both, scalar_like(both, (1 << kNibble) - 1)});
    const Value is_second = cast(coordinate(codes.graph(), codes.shape(), axis), kBool);
    return where(is_second, shifted(Function::kShiftRight, both, kNibble), first);
  }

  Value weight_;
  bool is_valid_;
  Values codes_;
  Values scales_;
};

Value in_product(const Node& node, Values operands, Weights& weights) {
  Einsum spec = Einsum::of(node);
  const int side = weights.contains(operands[0]) ? 0 : 1;
  if (!weights.contains(operands[side]) || weights.contains(operands[1 - side]) || !is_plain(spec) ||
      spec.reduced().empty())
    return {};
  const std::array labels{&spec.left, &spec.right};
  const char letter = std::ranges::max(
      spec.reduced(), {}, [&](char label) { return operands[side].dim(labels[side]->find(label)).value(); });
  const Expression expression(operands[side]);
  const std::optional<Shape> parts = expression.parts_of(labels[side]->find(letter));
  if (!parts) return {};

  operands[side] = expression.unpacked(labels[side]->find(letter), *parts);
  operands[1 - side] = split_axis(operands[1 - side], labels[1 - side]->find(letter), *parts);
  const std::string added = unused_letters(spec, 2);
  for (std::string* each : labels) each->insert(each->find(letter) + 1, added);
  return contract(operands[0], operands[1], spec, node.types[0].dtype);
}

Value in_gather(const Node& node, Values operands, Weights& weights) {
  const std::int64_t last = operands[0].rank() - 1;
  const auto is_weight = [&](Value operand) { return weights.contains(operand); };
  if (!is_weight(operands[0]) || std::ranges::all_of(operands, is_weight) || last < std::ssize(operands) - 1) return {};
  const Expression expression(operands[0]);
  const std::optional<Shape> parts = expression.parts_of(last);
  if (!parts) return {};
  operands[0] = expression.unpacked(last, *parts);
  const Value rows = emit(*node.op, operands, node.attributes);
  return slice_axis(merge_axes(rows, rows.rank() - 3, rows.rank() - 1), -1, 0, node.result().dim(-1));
}

/// Machines multiply two int32 into an int64 faster than two int64, if they can see that that is what they have.
Value in_wide_product(const Node& node, Values operands, Weights& weights) {
  const Value factor = as_parameter(operands[1], node.result().rank());
  const bool widens = operands[0]->is(Function::kCast) && operands[0]->operands[0].dtype() == kInt32;
  if (!widens || factor.rank() == 0 || weights.contains(operands[0]) || !weights.contains(factor)) return {};
  const Value narrow = cast(factor, kInt32);
  return is_always(equal(cast(narrow, kInt64), factor)) ? operands[0] * cast(stored(narrow), kInt64) : Value();
}

}  // namespace

Graph keep_weights_narrow(const Graph& graph) {
  Weights weights;
  return pruned(rewrite(graph, keep_weights_narrow, [&](Rewriter& rewriter, const Node& node) {
    Value result;
    if (node.is(Primitive::kContract) && is_float(node.types[0].dtype))
      result = in_product(node, rewriter.operands(node), weights);
    if (node.is(Primitive::kGather) && is_float(node.types[0].dtype))
      result = in_gather(node, rewriter.operands(node), weights);
    if (node.is(Function::kMul) && node.types[0].dtype == kInt64)
      result = in_wide_product(node, rewriter.operands(node), weights);
    return result ? Values{result} : rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
