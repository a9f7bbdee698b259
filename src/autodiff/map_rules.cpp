#include <cmath>
#include <numbers>

#include "autodiff/rules.h"
#include "ops/arithmetic.h"
#include "ops/gradients.h"
#include "passes/queries.h"
#include "support/error.h"

namespace kiln::autodiff {
namespace {

using namespace ops;
using enum Function;

/// The derivative of `y = function(x)`.
Value slope_of(Function function, Value x, Value y) {
  switch (function) {
    case kAbs: return sign(x);
    case kSqrt: return 0.5 / y;
    case kExp: return y;
    case kExpm1: return y + 1;
    case kLog: return 1.0 / x;
    case kLog1p: return 1.0 / (x + 1);
    case kErf: return exp(-(x * x)) * (2 * std::numbers::inv_sqrtpi);
    case kSin: return map(kCos, {x});
    case kCos: return -map(kSin, {x});
    case kTan: return y * y + 1;
    case kAsin: return 1.0 / sqrt(1.0 - x * x);
    case kAcos: return -1.0 / sqrt(1.0 - x * x);
    case kAtan: return 1.0 / (x * x + 1);
    case kSinh: return map(kCosh, {x});
    case kCosh: return map(kSinh, {x});
    case kTanh: return 1.0 - y * y;
    case kAsinh: return 1.0 / sqrt(x * x + 1);
    case kAcosh: return 1.0 / sqrt(x * x - 1);
    case kAtanh: return 1.0 / (1.0 - x * x);
    default: bug(function, " has no derivative");
  }
}

/// A constant factor is taken to be finite.
Value times(Value gradient, Value factor) {
  const Value source = passes::behind_views(factor);
  return source->is(Primitive::kConstant) ? gradient * factor : times_slope(gradient, factor);
}

Value zero_where(Value condition, Value x) { return where(condition, scalar_like(x, 0), x); }

/// Where the operands tie each gets half, but nothing passes at a fixed bound.
Value of_extremum(Function min_or_max, Value gradient, Value own, Value other) {
  if (uniform_value(other))
    return zero_where(min_or_max == kMax ? less_equal(own, other) : less_equal(other, own), gradient);
  const Value loses = min_or_max == kMax ? less(own, other) : less(other, own);
  const Value share = zero_where(loses, gradient);
  return where(equal(own, other), gradient * 0.5, share);
}

Values of_power(Value gradient, Value base, Value exponent, Value y) {
  const Value zero = scalar_like(y, 0);
  const Value by_base = exponent * map(kPow, {base, exponent - 1});
  const Value by_exponent = y * log(base);
  const Value is_flat = map(kAnd, {equal(base, zero), less_equal(zero, exponent)});
  return {times_slope(gradient, zero_where(equal(exponent, zero), by_base)),
          times_slope(gradient, zero_where(is_flat, by_exponent))};
}

/// All are in their `compute_type`.
Values gradients_of_operands(Function function, Value gradient, const Values& x, Value y) {
  switch (function) {
    case kFloor:
    case kCeil:
    case kRound: return {};
    case kCast:
    case kBitcast: return {gradient};
    case kNeg: return {-gradient};
    case kAdd: return {gradient, gradient};
    case kSub: return {gradient, -gradient};
    case kMul: return {times(gradient, x[1]), times(gradient, x[0])};
    case kDiv: return {times_slope(gradient, 1.0 / x[1]), times_slope(gradient, -y / x[1])};
    case kRem: return {gradient, times_slope(gradient, map(kRound, {(y - x[0]) / x[1]}))};
    case kPow: return of_power(gradient, x[0], x[1], y);
    case kMin:
    case kMax: return {of_extremum(function, gradient, x[0], x[1]), of_extremum(function, gradient, x[1], x[0])};
    case kSelect: return {Value(), where(x[0], gradient, scalar_like(gradient, 0)), zero_where(x[0], gradient)};
    default: return {times_slope(gradient, slope_of(function, x[0], y))};
  }
}

Value widened_if_float(Value x) { return is_float(x.dtype()) ? cast(x, compute_type(x.dtype())) : x; }

}  // namespace

Values map_rule(const Visit& visit) {
  const Node& node = visit.node;
  if (node.is(kBitcast) && !is_barrier(node)) {
    visit.obstacles.add(node, cat("it reads the bits of ", node.operands[0].dtype(), " as ", node.types[0].dtype));
    return {};
  }
  if (node.is(kCast) && !is_float(node.operands[0].dtype())) return {};

  Values operands;
  for (const Value& operand : node.operands) operands.push_back(widened_if_float(operand));
  const Value gradient = widened_if_float(visit.gradient());
  Values terms = gradients_of_operands(*node.op->function, gradient, operands, widened_if_float(node.result()));
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (terms[i]) terms[i] = cast(terms[i], node.operands[i].dtype());
  }
  return terms;
}

}  // namespace kiln::autodiff
