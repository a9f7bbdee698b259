// Between the codes of quantised tensors and the numbers that converters compute with.
#pragma once

#include <functional>
#include <limits>

#include "import/tflite/call.h"

namespace kiln::tflite {

/// The reals that a fused activation lets through.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Those of the option "activation".
Bounds fused_activation(Call& call);
Value bounded(Value x, const Bounds& bounds);

/// The float32 scales and int32 zero points of `tensor`, made to broadcast against its elements `x`.
Value scales_for(Value x, const Declared& tensor);
Value zero_points_for(Value x, const Declared& tensor);

/// The codes of an input, less their zero point.
Value centered(Call& call, std::size_t position, DType dtype = DType::kInt64);
/// The codes of `tensor` for whole numbers of its steps, saturated.
Value as_codes(Value steps, const Declared& tensor, const Bounds& bounds = {});
/// Whether `as_codes` gives the same for every negative number of steps.
bool is_rectified(const Declared& tensor, const Bounds& bounds);
/// The codes of `tensor` for reals. Halves round away from zero.
Value quantized(Value x, const Declared& tensor);

/// `function` of each int64 code of an 8-bit `x`. It is applied to the 256 that there are, which folds to a table.
Value tabulated(Value x, const std::function<Value(Value)>& function);

/// The steps of the output that LiteRT's table gives for `function` of the int16 input. It interpolates between 513
/// samples, each shifted by half of the error in the middle of its interval.
struct Sampling {
  double input_scale;
  std::int64_t input_zero_point;
  double output_scale;
  DType precision = DType::kFloat32;
};
Value interpolated(Value codes, const Sampling& sampling, const std::function<Value(Value)>& function);

/// A real function of the first input, through whichever table LiteRT has for its type.
Value applied(Call& call, const std::function<Value(Value)>& function);

}  // namespace kiln::tflite
