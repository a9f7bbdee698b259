#include "passes/dot_products.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/uses.h"
#include "ops/dots.h"
#include "ops/ops.h"
#include "ops/rearranging.h"
#include "ops/registry.h"
#include "passes/axes.h"
#include "passes/common_subexpressions.h"
#include "passes/dead_code.h"
#include "passes/fold_constants.h"
#include "passes/parameters.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"
#include "passes/summed_axis.h"
#include "reference/interpreter.h"

namespace kiln::passes {
namespace {

using namespace ops;
using enum DType;

constexpr std::int64_t kWordBytes = 4;
/// Two products of such a weight with any byte sum within 16 bits.
constexpr std::int64_t kLargestSmallWeight = 64;
constexpr int kSignBit = 128;

/// An operand, as `codes - zero`. The zero point is a parameter in the type of the codes, or null.
struct Side {
  Value codes;
  Value zero;
  std::string labels;

  Value wide_zero() const { return cast(zero, kInt32); }
  Value centered() const { return zero ? cast(codes, kInt32) - wide_zero() : cast(codes, kInt32); }
};

bool is_byte(DType dtype) { return dtype == kInt8 || dtype == kUint8; }

Interval range_in(Value weight) {
  const Tensor values = evaluate(behind_views(weight));
  Interval range{0, 0};
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const std::int64_t value = values.integer_at(i);
    range = {i == 0 ? value : std::min(range.lower, value), i == 0 ? value : std::max(range.upper, value)};
  }
  return range;
}

/// The bytes of the other sign that are 128 greater or less.
Value flip(Value x) {
  const bool is_signed = x.dtype() == kInt8;
  return bitcast(map(Function::kXor, {x, scalar_like(x, is_signed ? -kSignBit : kSignBit)}),
                 is_signed ? kUint8 : kInt8);
}

/// What `node` is the flip of, or null.
Value unflip(const Node& node) {
  if (!node.is(Function::kBitcast) || !is_byte(node.types[0].dtype) || !node.operands[0]->is(Function::kXor)) return {};
  const Values& operands = node.operands[0]->operands;
  return std::abs(uniform_value(operands[1]).value_or(0)) == kSignBit ? operands[0] : Value();
}

/// Applies `change` to each element where it is first computed, under views and pads.
Value at_source(Value x, const std::function<Value(Value)>& change) {
  if (!x->op->is_view() && !x->is(Primitive::kPad)) return change(x);
  Values operands = x->operands;
  for (Value& operand : operands) operand = at_source(operand, change);
  return redo(x.node(), operands);
}

void set_sign(Side& side, DType dtype) {
  if (side.codes.dtype() == dtype) return;
  side.zero = flip(side.zero ? side.zero : scalar_like(side.codes, 0));
  side.codes = at_source(side.codes, flip);
}

void widen(Side& side) {
  const Value zero =
      side.zero && side.zero.rank() == 0 && is_byte(side.codes.dtype()) ? std::exchange(side.zero, {}) : Value();
  side.codes =
      at_source(side.codes, [&](Value x) { return zero ? cast(x, kInt16) - cast(zero, kInt16) : cast(x, kInt16); });
  if (side.zero) side.zero = cast(side.zero, kInt16);
}

/// If a window has too few channels to fill words, its last axis takes them in: they lie beside those of the next
/// pixel. It is then whole words long, and what it has beyond the window meets zeros. Gives the letter of that axis.
std::optional<char> merge_taps(Side& data, Side& other, const Einsum& spec) {
  const Value windows = data.codes;
  if (!windows->is(Primitive::kWindow) || !is_static(other.codes.shape())) return std::nullopt;
  Value image = windows->operands[0];
  Attributes sliding = windows->attributes;
  const std::int64_t along = image.rank() - 2;
  const std::int64_t word = kWordBytes / size_of(image.dtype());
  const Dim channels = along >= 0 ? image.dim(-1) : 0;
  if (along < 0 || sliding.dims("axes").empty() || sliding.dims("axes").back() != along ||
      sliding.dims("dilations").back() != 1 || !channels.is_constant() || mod(channels, word) == 0)
    return std::nullopt;
  const std::string merged{data.labels.back(), data.labels[along + 1]};
  const auto is_summed = [&](char label) { return spec.result.find(label) == std::string::npos; };
  if (!std::ranges::all_of(merged, is_summed) || windows.dim(-1) == 1) return std::nullopt;

  const Dim size = ceil_div(windows.dim(-1) * channels, word) * word;
  Shape after(image.rank());
  after[along] = ceil_div(size, channels) - windows.dim(-1);
  image =
      pad(image, image->is(Primitive::kPad) ? image->operands[1] : scalar_like(image, 0), Shape(after.size()), after);
  const auto set_last = [&](const char* name, const Dim& value) {
    Shape all = sliding.dims(name);
    all.back() = value;
    sliding.set(name, all);
  };
  set_last("sizes", size);
  set_last("strides", sliding.dims("strides").back() * channels);
  data.codes =
      slice_axis(emit(*windows->op, {merge_axes(image, along, along + 1)}, sliding), along, 0, windows.dim(along));
  data.labels.erase(along + 1, 1);

  std::string labels = other.labels;
  std::erase_if(labels, [&](char label) { return merged.find(label) != std::string::npos; });
  const Value weight = merge_axes(transpose(other.codes, permutation_between(other.labels, labels + merged)),
                                  std::ssize(labels), std::ssize(labels) + 1);
  after = Shape(weight.rank());
  after.back() = size - weight.dim(-1);
  other.codes = pad(weight, scalar_like(weight, 0), Shape(after.size()), after);
  other.labels = labels + merged[0];
  return merged[0];
}

class Lowering {
 public:
  explicit Lowering(const Target& target) : target_(target) {}

  /// Null if it is no product of codes.
  Value product(const Node& node, const Values& operands) {
    const Einsum spec = Einsum::of(node);
    const DType dtype = node.types[0].dtype;
    if ((dtype != kInt32 && dtype != kInt64) || dot_of(node) != Dot::kNone || !is_plain(spec)) return {};
    std::optional<Side> data = side_of(operands[0], spec.left, spec);
    std::optional<Side> other = side_of(operands[1], spec.right, spec);
    if (!data || !other) return {};
    if (weights_.contains(data->codes)) std::swap(data, other);
    if (weights_.contains(data->codes)) return {};

    const bool has_dots = target_.byte_dot != ByteDot::kNone;
    const std::optional<char> letter = has_dots ? channel_letter(data->codes, data->labels, spec) : std::nullopt;
    const auto can_merge = [&](Side image, Side weight) {
      return has_dots && dtype == kInt32 && merge_taps(image, weight, spec);
    };
    const Dot dot = choose_types(*data, *other, letter || can_merge(*data, *other));
    if (dtype == kInt64) return letter ? in_chunks(*data, *other, spec, *letter, dot) : Value();
    Value sums = multiply(*data, *other, spec, letter, dot);
    const auto of_result = [&](const Side& side) {
      return parameter_of_result(side.wide_zero(), side.labels, spec.result);
    };
    if (other->zero) sums = sums - of_result(*other) * summed(cast(data->codes, kInt32), data->labels, spec);
    if (data->zero) sums = sums + -of_result(*data) * summed(other->centered(), other->labels, spec);
    return sums;
  }

  /// Joins a bias with the correction before it.
  Value add_bias(Value x, Value bias) {
    bias = as_parameter(bias, x.rank());
    if (!weights_.contains(bias)) return {};
    const auto [sums, correction] = split_bias(x);
    return correction ? sums + (correction + bias) : Value();
  }

 private:
  std::pair<Value, Value> split_bias(Value x) {
    if (x->op->is_view()) {
      const auto [sums, bias] = split_bias(x->operands[0]);
      return bias ? std::pair(redo(x.node(), {sums}), parameter_through(x.node(), bias)) : std::pair<Value, Value>();
    }
    if (!x->is(Function::kAdd) || !x->operands[0]->is(Primitive::kContract)) return {};
    const Value bias = as_parameter(x->operands[1], x.rank());
    return {x->operands[0], weights_.contains(bias) ? bias : Value()};
  }

  /// `zero` as a code, if it surely is one.
  Value as_code(Value zero, DType dtype) {
    const Value source = behind_views(zero);
    const bool is_cast = source->is(Function::kCast) && source->operands[0].dtype() == dtype;
    const Value code = cast(zero, dtype);
    return is_cast || (weights_.contains(zero) && is_always(equal(cast(code, zero.dtype()), zero))) ? code : Value();
  }

  std::optional<Side> codes_of(Value x) {
    if (is_integer(x.dtype()) && (size_of(x.dtype()) == 1 || x.dtype() == kInt16))
      return Side{is_storage_only(x.dtype()) ? cast(x, kInt8) : x};
    const bool pads = x->is(Primitive::kPad) && uniform_value(x->operands[1]) == 0;
    const bool widens = x->is(Function::kCast) && is_integer(x->operands[0].dtype()) &&
                        size_of(x->operands[0].dtype()) < size_of(x.dtype()) && is_signed_integer(x.dtype());
    if (!pads && !widens && !x->op->is_view() && !x->is(Function::kSub)) return std::nullopt;
    std::optional<Side> side = codes_of(x->operands[0]);
    if (!side || widens) return side;
    if (x->is(Function::kSub)) {
      const Value zero = side->zero ? Value() : as_code(as_parameter(x->operands[1], x.rank()), side->codes.dtype());
      return zero ? std::optional(Side{side->codes, zero}) : std::nullopt;
    }
    if (pads && side->zero && side->zero.rank() > 0) return std::nullopt;
    if (pads)
      return Side{redo(x.node(), {side->codes, side->zero ? side->zero : scalar_like(side->codes, 0)}), side->zero};
    const Value zero = side->zero ? parameter_through(x.node(), side->zero) : Value();
    if (side->zero && !zero) return std::nullopt;
    return Side{redo(x.node(), {side->codes}), zero};
  }

  std::optional<Side> side_of(Value x, const std::string& labels, const Einsum& spec) {
    std::optional<Side> side = codes_of(x);
    if (!side || (side->zero && !parameter_of_result(side->zero, labels, spec.result))) return std::nullopt;
    side->labels = labels;
    return side;
  }

  /// Subtracts a weight's zero point now, if the differences are `dtype` and at most `limit` from zero.
  bool center_within(Side& side, DType dtype, std::int64_t limit) {
    if (!weights_.contains(side.codes) || (side.zero && !weights_.contains(side.zero))) return false;
    const Interval codes = range_in(side.codes);
    const Interval zeros = side.zero ? range_in(side.zero) : Interval{0, 0};
    const std::int64_t most = std::min<std::int64_t>(limit, dtype == kInt8 ? INT8_MAX : INT16_MAX);
    if (codes.lower - zeros.upper < -limit || codes.upper - zeros.lower > most) return false;
    if (zeros.lower != 0 || zeros.upper != 0 || side.codes.dtype() != dtype) side.codes = cast(side.centered(), dtype);
    side.zero = {};
    return true;
  }

  Dot choose_types(Side& data, Side& other, bool has_words) {
    const bool are_bytes = is_byte(data.codes.dtype()) && is_byte(other.codes.dtype());
    if (!has_words) {
      if (!center_within(other, kInt8, kSignBit)) center_within(other, kInt16, INT16_MAX);
      return Dot::kNone;
    }
    if (are_bytes && target_.byte_dot == ByteDot::kInPairs && center_within(other, kInt8, kLargestSmallWeight)) {
      set_sign(data, kUint8);
      return Dot::kSmallWords;
    }
    if (are_bytes && target_.byte_dot != ByteDot::kInPairs) {
      if (other.zero || other.codes.dtype() != kInt8) center_within(other, kInt8, kSignBit);
      set_sign(other, kInt8);
      set_sign(data, target_.byte_dot == ByteDot::kSigned ? kInt8 : kUint8);
    } else {
      if (!center_within(other, kInt16, INT16_MAX)) widen(other);
      widen(data);
    }
    return Dot::kWords;
  }

  static Value multiply(Side data, Side other, const Einsum& spec, std::optional<char> letter, Dot dot) {
    const std::optional<char> merged = dot != Dot::kNone ? merge_taps(data, other, spec) : std::nullopt;
    if (merged) letter = merged;
    if (letter) return by_words(data, other, spec, *letter, dot);
    return contract(data.codes, other.codes, {data.labels, other.labels, spec.result}, kInt32);
  }

  /// If `chunk` is given, the result has a first axis more, with a sum for each that many of `letter`.
  static Value by_words(const Side& data, const Side& other, const Einsum& spec, char letter, Dot dot,
                        std::optional<std::int64_t> chunk = {}) {
    const std::int64_t length = kWordBytes / size_of(data.codes.dtype());
    const Dim& extent = data.codes.dim(data.labels.find(letter));
    const std::string added = unused_letters(spec, 2);
    const Shape parts =
        chunk ? Shape{ceil_div(extent, *chunk), *chunk / length, length} : Shape{ceil_div(extent, length), length};
    const std::string outer = chunk ? added.substr(1) : "";
    Values operands;
    std::vector<std::string> ordered;
    for (const Side* side : {&data, &other}) {
      const std::size_t axis = side->labels.find(letter);
      std::string labels = side->labels;
      labels.replace(axis, 1, outer + letter + added[0]);
      // The word goes last, and the columns before it.
      std::string& order = ordered.emplace_back(labels);
      const bool has_columns =
          !spec.result.empty() && (side == &data ? other : data).labels.find(spec.result.back()) == std::string::npos;
      std::ranges::sort(order, {}, [&](char label) {
        return std::tuple(label == added[0], has_columns && label == spec.result.back(), labels.find(label));
      });
      operands.push_back(transpose(split_axis(side->codes, axis, parts), permutation_between(labels, order)));
    }
    return contract(operands[0], operands[1], {ordered[0], ordered[1], outer + spec.result}, dot);
  }

  /// An int64 sum, as several that an int32 holds.
  Value in_chunks(const Side& data, const Side& other, const Einsum& spec, char letter, Dot dot) {
    if (data.zero || other.zero || !weights_.contains(other.codes)) return {};
    const Interval range = range_in(other.codes);
    std::int64_t chunk = INT32_MAX / -INT16_MIN / std::max<std::int64_t>({-range.lower, range.upper, 1});
    for (const char label : spec.reduced())
      chunk /= label == letter ? 1 : std::max<std::int64_t>(other.codes.dim(other.labels.find(label)).value(), 1);
    const Dim& extent = other.codes.dim(other.labels.find(letter));
    if (extent.value() <= chunk) return cast(by_words(data, other, spec, letter, dot), kInt64);
    chunk -= chunk % kWordBytes;
    if (chunk == 0) return {};
    chunk = ceil_div(extent, ceil_div(extent, chunk) * kWordBytes).value() * kWordBytes;
    return sum(cast(by_words(data, other, spec, letter, dot, chunk), kInt64), {0});
  }

  const Target& target_;
  Weights weights_;
};

/// Where computed bytes are wanted with both signs, only the flipped ones are stored. Other readers flip them back.
Graph store_flipped(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  std::set<Value> wanted;
  for (const Node* node : graph.nodes()) {
    if (const Value source = unflip(*node); source && source->is(Primitive::kMap) && uses[source->id] > 1)
      wanted.insert(source);
  }
  return rewrite(graph, store_flipped, [&](Rewriter& rewriter, const Node& node) {
    Values results = rewriter.copy(node).results();
    if (results.size() != 1) return results;
    if (const Value source = unflip(node); source && wanted.contains(source))
      results[0] = unflip(unflip(results[0].node()).node());
    if (wanted.contains(node.result())) results[0] = flip(flip(results[0]));
    return results;
  });
}

}  // namespace

Graph use_dot_products(const Graph& graph, const Target& target) {
  Lowering lowering(target);
  bool changed = false;
  const auto pass = [&](const Graph& region) { return use_dot_products(region, target); };
  Graph result = rewrite(graph, pass, [&](Rewriter& rewriter, const Node& node) {
    const Values operands = rewriter.operands(node);
    Value lowered = node.is(Primitive::kContract) ? lowering.product(node, operands) : Value();
    if (node.is(Function::kAdd) && node.types[0].dtype == kInt32) lowered = lowering.add_bias(operands[0], operands[1]);
    changed = changed || lowered;
    return lowered ? Values{lowered} : rewriter.copy(node).results();
  });
  if (!changed) return pruned(std::move(result));
  return remove_dead_code(store_flipped(merge_common_subexpressions(fold_constants(simplify(result)))));
}

}  // namespace kiln::passes
