#include "passes/integer_arithmetic.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "ops/arithmetic.h"
#include "ops/ops.h"
#include "ops/ports.h"
#include "ops/quantization.h"
#include "passes/dead_code.h"
#include "passes/expand_composites.h"
#include "passes/parameters.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;
using enum DType;

/// Half of an int32 is for the sum of the products, and half for a bias.
constexpr double kLargestSum = 0x1p30;

/// `(codes - zero) * scale + offset`. The last three are parameters, and all but the scale may be null.
struct Scaled {
  Value codes;
  Value zero;
  Value scale;
  Value offset;

  bool is_narrow() const { return size_of(codes.dtype()) == 1; }
  bool is_sums() const { return codes.dtype() == kInt32 && !zero; }
};

std::optional<Scaled> through(const Node& view, std::optional<Scaled> x) {
  if (!x) return std::nullopt;
  for (Value* parameter : {&x->zero, &x->scale, &x->offset}) {
    if (!*parameter) continue;
    *parameter = parameter_through(view, *parameter);
    if (!*parameter) return std::nullopt;
  }
  x->codes = redo(view, {x->codes});
  return x;
}

class Rules {
 public:
  /// Null if `x` stays as it is.
  Value apply(Value x) {
    if (x->is(Primitive::kContract) && x.dtype() == kFloat32) return multiply_codes(x.node());
    if (x->is(Primitive::kReduce) && combiner_of(x.node()) == Function::kAdd) return add_codes(x.node());
    if (x->is(Function::kAdd)) {
      const Value biased = add_bias(x->operands[0], x->operands[1]);
      return biased ? biased : add_bias(x->operands[1], x->operands[0]);
    }
    return is_quantize(x.node()) && can_move(x) && comes_from_codes(x->operands[0]) ? quantized(x->operands[0], x)
                                                                                    : Value();
  }

 private:
  Value zero_of(const Node& node) {
    const Value zero = node.operands.size() == 3 ? as_parameter(node.operands[2], node.result().rank()) : Value();
    return zero && weights_.contains(zero) && is_always(map(Function::kNot, {cast(zero, kBool)})) ? Value() : zero;
  }

  std::optional<Scaled> codes_of(Value x) {
    if (x->op->is_view()) return through(x.node(), codes_of(x->operands[0]));
    if (x->is(Primitive::kPad) && uniform_value(x->operands[1]) == 0) {
      std::optional<Scaled> inner = codes_of(x->operands[0]);
      if (!inner || inner->scale.rank() > 0 || (inner->zero && inner->zero.rank() > 0)) return std::nullopt;
      inner->codes = redo(x.node(), {inner->codes, inner->zero ? inner->zero : scalar_like(inner->codes, 0)});
      return inner;
    }
    if (!is_dequantize(x.node()) || x.dtype() != kFloat32) return std::nullopt;
    const Value codes = x->operands[0];
    if (!is_integer(codes.dtype()) || codes.shape() != x.shape()) return std::nullopt;
    return Scaled{codes, zero_of(x.node()), cast(as_parameter(x->operands[1], x.rank()), kFloat32)};
  }

  Value multiply_codes(const Node& node) {
    const Einsum spec = Einsum::of(node);
    double largest = range_of(product(node.factors().reduced)).upper;
    Values operands;
    Value scale;
    for (const std::string& labels : {spec.left, spec.right}) {
      const std::optional<Scaled> x = codes_of(node.operands[operands.size()]);
      const Value own = x && x->is_narrow() ? parameter_of_result(x->scale, labels, spec.result) : Value();
      if (!own) return {};
      scale = scale ? scale * own : own;
      operands.push_back(centered(x->codes, x->zero));
      largest *= x->zero || is_unsigned_integer(x->codes.dtype()) ? UINT8_MAX : -INT8_MIN;
    }
    if (largest > kLargestSum) return {};
    const Value sums = contract(operands[0], operands[1], spec);
    bounded_sums_.insert(sums);
    return dequantize(sums, scale, {}, kFloat32);
  }

  Value add_codes(const Node& node) {
    const std::optional<Scaled> x = codes_of(node.operands[0]);
    const double largest = range_of(product(node.factors().reduced)).upper * double{UINT8_MAX};
    if (!x || !x->is_narrow() || x->scale.rank() > 0 || largest > kLargestSum) return {};
    return dequantize(redo(node, {centered(x->codes, x->zero)}), x->scale, {}, kFloat32);
  }

  Value add_bias(Value x, Value y) {
    const std::optional<Scaled> sums = codes_of(x);
    if (!sums || !bounded_sums_.contains(behind_views(sums->codes)) || !sums->is_sums()) return {};
    const std::optional<Scaled> bias = codes_of(y);
    if (!bias || !bias->is_sums()) return {};
    const Value codes = as_parameter(bias->codes, x.rank());
    if (!weights_.contains(codes) || !weights_.contains(sums->scale) || !weights_.contains(bias->scale)) return {};
    const Value magnitude = abs(cast(codes, kFloat64));
    if (!is_always(equal(sums->scale, bias->scale)) || !is_always(less(magnitude, scalar_like(magnitude, kLargestSum))))
      return {};
    return dequantize(sums->codes + codes, sums->scale, {}, kFloat32);
  }

  /// What only a run knows is taken to.
  bool stays_finite(Value x) { return !weights_.contains(x) || is_always(is_finite(x)); }

  /// `x` as int32 sums, through arithmetic with finite constants.
  std::optional<Scaled> sums_of(Value x) {
    if (x->op->is_view()) return through(x.node(), sums_of(x->operands[0]));
    if (is_dequantize(x.node())) {
      const std::optional<Scaled> sums = codes_of(x);
      return sums && sums->is_sums() && !weights_.contains(behind_views(sums->codes)) ? sums : std::nullopt;
    }
    const bool commutes = x->is(Function::kAdd) || x->is(Function::kMul);
    if (!commutes && !x->is(Function::kSub) && !x->is(Function::kDiv)) return std::nullopt;
    const int side = commutes && weights_.contains(behind_views(x->operands[0])) ? 1 : 0;
    const Value constant = as_parameter(x->operands[1 - side], x.rank());
    std::optional<Scaled> sums = weights_.contains(constant) ? sums_of(x->operands[side]) : std::nullopt;
    if (!sums) return std::nullopt;
    const Function function = *x->op->function;
    const bool scales = function == Function::kMul || function == Function::kDiv;
    if (scales) sums->scale = map(function, {sums->scale, constant});
    if (sums->offset || !scales)
      sums->offset = map(function, {sums->offset ? sums->offset : scalar_like(x, 0), constant});
    return stays_finite(function == Function::kDiv ? 1.0 / constant : constant) ? sums : std::nullopt;
  }

  /// Whether the quantisation `codes` is one increasing function for all elements.
  bool can_move(Value codes) {
    const Value scale = codes->operands[1];
    const auto is_known_scalar = [&](Value x) { return x.rank() == 0 && weights_.contains(x); };
    if (scale.dtype() != kFloat32 || !std::all_of(codes->operands.begin() + 1, codes->operands.end(), is_known_scalar))
      return false;
    // Within these, a code times the scale is a normal number.
    constexpr double kExtreme = 1e30;
    return (codes.dtype() == kInt8 || codes.dtype() == kUint8) &&
           is_always(equal(scale, clamp(scale, 1 / kExtreme, kExtreme)));
  }

  /// Whether each element of the result is one of an operand, whatever increasing function those have been through.
  static bool only_picks(const Node& node) {
    const auto is_extremum = [](std::optional<Function> function) {
      return function == Function::kMin || function == Function::kMax;
    };
    return node.op->is_view() || node.is(Primitive::kPad) || node.is(Primitive::kConcat) ||
           is_extremum(node.is(Primitive::kReduce) ? combiner_of(node) : node.op->function);
  }

  /// Then it has no NaN, which has no place among codes.
  bool comes_from_codes(Value x) {
    if (const std::optional<double> value = uniform_value(x)) return !std::isnan(*value);
    if (const auto known = from_codes_.find(x); known != from_codes_.end()) return known->second;
    const auto is_from_codes = [&](Value operand) { return comes_from_codes(operand); };
    return from_codes_[x] = (is_dequantize(x.node()) && is_integer(x->operands[0].dtype())) || sums_of(x) ||
                            (only_picks(x.node()) && std::ranges::all_of(x->operands, is_from_codes));
  }

  /// `x`, quantised as `like` is.
  Value quantized(Value x, Value like) {
    if (const auto known = quantized_.find({x, like}); known != quantized_.end()) return known->second;
    return quantized_[{x, like}] = quantize_afresh(x, like);
  }

  Value quantize_afresh(Value x, Value like) {
    const Value scale = like->operands[1];
    const Value zero = zero_of(like.node());
    if (const std::optional<Scaled> sums = sums_of(x);
        sums && stays_finite(sums->scale / scale) && (!sums->offset || stays_finite(sums->offset / scale))) {
      const Value steps = cast(sums->codes, kFloat32) * (sums->scale / scale);
      return to_codes(sums->offset ? steps + sums->offset / scale : steps, zero, like.dtype());
    }
    if (only_picks(x.node())) {
      Values operands = x->operands;
      for (Value& operand : operands) operand = quantized(operand, like);
      return redo(x.node(), operands);
    }
    const auto is_same = [&](Value a, Value b) {
      return a && b ? weights_.contains(a) && is_always(equal(a, b)) : a == b;
    };
    const std::optional<Scaled> given = codes_of(x);
    if (given && given->codes.dtype() == like.dtype() && is_same(given->scale, scale) && is_same(given->zero, zero))
      return given->codes;
    Values operands = like->operands;
    operands[0] = x;
    return redo(like.node(), operands);
  }

  Weights weights_;
  std::set<Value> bounded_sums_;
  std::map<Value, bool> from_codes_;
  std::map<std::pair<Value, Value>, Value> quantized_;
};

bool dequantizes_data(const Graph& graph) {
  Weights weights;
  return std::ranges::any_of(graph.nodes(), [&](const Node* node) {
    return (is_dequantize(*node) && !weights.contains(node->result())) ||
           std::ranges::any_of(regions_of(*node), [](const Graph* region) { return dequantizes_data(*region); });
  });
}

Graph apply_rules(const Graph& graph) {
  Rules rules;
  return rewrite(graph, apply_rules, [&](Rewriter& rewriter, const Node& node) {
    Values results = rewriter.copy(node).results();
    if (const Value changed = results.size() == 1 ? rules.apply(results[0]) : Value()) results[0] = changed;
    return results;
  });
}

}  // namespace

Graph use_integer_arithmetic(Graph graph) {
  if (!dequantizes_data(graph)) return graph;
  const auto stays = [](const Node& node) { return is_quantize(node) || is_dequantize(node) || is_mark(node); };
  return remove_dead_code(apply_rules(expand_composites_but(graph, stays)));
}

}  // namespace kiln::passes
