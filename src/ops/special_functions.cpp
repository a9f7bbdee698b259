#include "ops/special_functions.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "ops/gradients.h"
#include "ops/operands.h"
#include "ops/rearranging.h"
#include "ops/registry.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

using enum Function;
using std::numbers::pi;

/// Beyond it erfc is zero in float64.
constexpr double kErfcVanishes = 27.3;
/// `z` becomes `1 - 2 * kErfcPivot / (z + kErfcPivot)`, in which erfc's slowly varying factor is nearly a polynomial.
constexpr double kErfcPivot = 3;
/// From here on the asymptotic series of the gamma functions are good to 1e-13.
constexpr int kAsymptotic = 8;
/// B2, B4 and so on.
constexpr std::array kBernoulli{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730};

Value in_type(Value x, DType dtype) {
  if (!is_float(x.dtype())) fail("expected floats, not ", x.type());
  return cast(x, dtype);
}

Value is_below(Value x, double bound) { return less(x, scalar_like(x, bound)); }
Value is_exactly(Value x, double value) { return equal(x, scalar_like(x, value)); }

/// The polynomial that agrees with `f` at `count` Chebyshev nodes in [-1, 1], by Clenshaw's recurrence.
Value chebyshev(Value u, long double (*f)(long double), int count) {
  const auto coefficient = [&](int degree) {
    long double total = 0;
    for (int node = 0; node < count; ++node) {
      const long double angle = std::numbers::pi_v<long double> * (node + 0.5L) / count;
      total += f(std::cos(angle)) * std::cos(degree * angle);
    }
    return static_cast<double>(total * 2 / count);
  };
  const Value twice = u + u;
  Value later = scalar_like(u, 0);
  Value next = scalar_like(u, coefficient(count - 1));
  for (int degree = count - 2; degree > 0; --degree) {
    later = std::exchange(next, twice * next - later + coefficient(degree));
  }
  return u * next - later + coefficient(0) / 2;
}

/// `(z + kErfcPivot) * exp(z * z) * erfc(z)`, for the `z` that becomes `u`.
long double erfc_factor(long double u) {
  constexpr int kDepth = 200;
  const long double z = 2 * kErfcPivot / (1 - u) - kErfcPivot;
  if (z < kErfcPivot) return (z + kErfcPivot) * std::exp(z * z) * std::erfc(z);
  long double fraction = z;  // Laplace's continued fraction, which does not overflow
  for (int k = kDepth; k > 0; --k) fraction = z + k / (2 * fraction);
  return (z + kErfcPivot) * std::numbers::inv_sqrtpi_v<long double> / fraction;
}

/// The sum over k from 1 of `B(2k) * weight(2k) / z^(2k)`.
Value bernoulli_series(Value z, double (*weight)(int)) {
  const Value step = 1.0 / (z * z);
  Value total = scalar_like(z, 0);
  for (int k = kBernoulli.size(); k > 0; --k) total = (total + kBernoulli[k - 1] * weight(2 * k)) * step;
  return total;
}

/// The argument of a gamma function, reflected to at least a half and then raised to where the series hold.
struct GammaArgument {
  explicit GammaArgument(Value given) : x(in_type(given, DType::kFloat64)), is_reflected(is_below(x, 0.5)) {
    z = where(is_reflected, 1.0 - x, x);
    is_raised = is_below(z, kAsymptotic);
    raised = where(is_raised, z + kAsymptotic, z);
    angle = (x - map(kRound, {x})) * pi;
  }

  Value x;
  Value is_reflected;
  Value z;
  Value is_raised;
  Value raised;
  Value angle;  // pi * x, less whole half turns
};

Values atan2_body(const Values& operands, const Attributes&) {
  const auto [y, x] = std::tie(operands[0], operands[1]);
  const Value rise = abs(in_type(y, compute_type(y.dtype())));
  const Value run = abs(in_type(x, compute_type(x.dtype())));
  // Two zeros make a slope of 0, and two infinities one of 1.
  const Value tied = cast(cast(rise, DType::kBool), rise.dtype());
  const Value acute = map(kAtan, {where(equal(rise, run), tied, rise / run)});
  const Value angle = where(sign_bit(x), pi - acute, acute);
  return {cast(where(sign_bit(y), -angle, angle), y.dtype())};
}

Values atan2_gradient(const Node& node, Value gradient) {
  const Value y = widened(node.operands[0]);
  const Value x = widened(node.operands[1]);
  const Value squares = x * x + y * y;
  const Value scaled = where(is_exactly(squares, 0), squares, widened(gradient) / squares);
  return {cast(scaled * x, node.operands[0].dtype()), cast(-scaled * y, node.operands[1].dtype())};
}

Value erfc_formula(Value x) {
  const Value z = minimum(abs(x), scalar_like(x, kErfcVanishes));
  const Value inverse = 1.0 / (z + kErfcPivot);
  const int terms = x.dtype() == DType::kFloat64 ? 24 : 10;  // enough for the precision of the type
  const Value factor = chebyshev(1.0 - inverse * (2 * kErfcPivot), erfc_factor, terms) * inverse;
  const Value tail = factor * exp(-(z * z));
  return where(is_below(x, 0), 2.0 - tail, tail);
}

Value erfc_gradient(Value gradient, Value x, Value /*y*/) {
  return times_slope(gradient, exp(-(x * x)) * (-2 / std::sqrt(pi)));
}

Value erfinv_formula(Value x) {
  // Winitzki's approximation has three digits, and each step of Halley's method triples them.
  constexpr double kShape = 0.147;
  const Value target = abs(in_type(x, DType::kFloat64));
  const Value logarithm = map(kLog1p, {-(target * target)});
  const Value middle = logarithm * 0.5 + 2 / (pi * kShape);
  Value y = sqrt(abs(sqrt(middle * middle - logarithm / kShape) - middle));
  for (int step = 0; step < 2; ++step) {
    const Value newton = (erf(y) - target) * exp(y * y) * (std::sqrt(pi) / 2);
    y = y - newton / (y * newton + 1);
  }
  y = where(is_exactly(target, 1), scalar_like(y, INFINITY), y);
  return cast(where(sign_bit(x), -y, y), x.dtype());
}

Value erfinv_gradient(Value gradient, Value /*x*/, Value y) {
  return times_slope(gradient, exp(y * y) * (std::sqrt(pi) / 2));
}

// Their formulas go through magnitudes, whose gradient at zero is not theirs.
const Op kAtan2{.name = "atan2", .arity = 2, .body = atan2_body, .gradient = atan2_gradient};
const Op kErfc = elementwise<erfc_formula, erfc_gradient>("erfc");
const Op kErfinv = elementwise<erfinv_formula, erfinv_gradient>("erfinv");

}  // namespace

Family special_ops() { return {&kAtan2, &kErfc, &kErfinv}; }

Value is_infinite(Value x) { return is_exactly(abs(in_type(x, x.dtype())), INFINITY); }

Value sign_bit(Value x) {
  x = in_type(x, compute_type(x.dtype()));
  return is_below(bitcast(x, x.dtype() == DType::kFloat64 ? DType::kInt64 : DType::kInt32), 0);
}

Value atan2(Value y, Value x) { return emit(kAtan2, broadcast_together({y, x})); }
Value erfc(Value x) { return emit(kErfc, {in_type(x, x.dtype())}); }
Value erfinv(Value x) { return emit(kErfinv, {in_type(x, x.dtype())}); }

Value lgamma(Value x) {
  const GammaArgument at(x);
  const Value series = bernoulli_series(at.raised, [](int n) { return 1.0 / (n * (n - 1)); }) * at.raised;
  const Value stirling = (at.raised - 0.5) * log(at.raised) - at.raised + std::log(2 * pi) / 2 + series;
  Value skipped = at.z;
  for (int i = 1; i < kAsymptotic; ++i) skipped = skipped * (at.z + i);
  const Value direct = where(at.is_raised, stirling - log(skipped), stirling);
  const Value y = where(at.is_reflected, std::log(pi) - log(abs(map(kSin, {at.angle}))) - direct, direct);
  return cast(where(is_infinite(at.x), scalar_like(y, INFINITY), y), x.dtype());
}

Value digamma(Value x) {
  const GammaArgument at(x);
  const Value asymptotic =
      log(at.raised) - 0.5 / at.raised - bernoulli_series(at.raised, [](int n) { return 1.0 / n; });
  Value skipped = 1.0 / at.z;
  for (int i = 1; i < kAsymptotic; ++i) skipped = skipped + 1.0 / (at.z + i);
  const Value direct = where(at.is_raised, asymptotic - skipped, asymptotic);
  const Value reflected = where(is_exactly(at.angle, 0), scalar_like(direct, NAN), direct - pi / map(kTan, {at.angle}));
  return cast(where(at.is_reflected, reflected, direct), x.dtype());
}

}  // namespace kiln::ops
