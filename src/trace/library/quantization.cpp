#include "ops/quantization.h"

#include "ops/operands.h"
#include "ops/ops.h"
#include "trace/library.h"

namespace kiln::trace {
namespace {

using OptionalAxis = std::optional<std::int64_t>;

/// A scale or a zero point, made to broadcast against `x`.
Value code_parameter(const std::string& role, Value given, Value x, OptionalAxis axis) {
  if (given.rank() == 0) return given;
  if (!axis) fail("without an axis the ", role, " must be a scalar, not ", given.shape());
  given =
      ops::require_shape(given, {x.dim(*axis)},
                         {"the " + role + " ", given.shape(), cat(" does not suit axis ", *axis, " of "), x.shape()});
  return ops::spread(given, x, *axis);
}

Value zero_point_of(Draft& draft, const std::optional<Value>& given, DType dtype, Value x, OptionalAxis axis) {
  if (!given) return {};
  const Value code = ops::cast(*given, dtype);
  if (given->dtype() != dtype) {
    const Value wanted = ops::cast(*given, DType::kFloat64);
    const Value is_kept = ops::equal(wanted, ops::cast(code, DType::kFloat64));
    draft.require(ops::reduce(Function::kAnd, is_kept, ops::axes_between(0, code.rank())),
                  {cat("the zero point is not a value of ", dtype)});
  }
  return code_parameter("zero point", code, x, axis);
}

Value quantized(Draft& draft, Value given, Value scale, const std::optional<Value>& zero_point, DType dtype,
                OptionalAxis axis) {
  const Value x = ops::widened(given);
  scale = code_parameter("scale", ops::cast(scale, x.dtype()), x, axis);
  return ops::quantize(x, scale, zero_point_of(draft, zero_point, dtype, x, axis), dtype);
}

Value dequantized(Draft& draft, Value x, Value scale, const std::optional<Value>& zero_point, DType dtype,
                  OptionalAxis axis) {
  if (!is_float(dtype)) fail("dtype must be a float, not ", dtype);
  scale = code_parameter("scale", scale, x, axis);
  return ops::dequantize(x, scale, zero_point_of(draft, zero_point, x.dtype(), x, axis), dtype);
}

}  // namespace

Section quantization_section() {
  return {
      "Quantisation",
      "`scale` and `zero_point` are scalars, or vectors with a value for each position along `axis`. The zero point is "
      "a value of the codes' type, and defaults to 0. The result has the shape of `x`.",
      {
          {"quantize(x, scale, zero_point=None, dtype=\"int8\", axis=None)",
           "The codes `round(x / scale) + zero_point`, saturated to `dtype`. Ties round to even. For a float of at "
           "most "
           "8 bits, only the conversion rounds.",
           quantized},
          {"dequantize(x, scale, zero_point=None, dtype=\"float32\", axis=None)",
           "The numbers `(x - zero_point) * scale` that codes stand for, multiplied in float32.", dequantized},
      }};
}

}  // namespace kiln::trace
