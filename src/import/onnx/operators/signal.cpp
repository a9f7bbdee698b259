// Fourier transforms, and the tables that go with them.
#include "import/onnx/operators/operators.h"
#include "ops/audio.h"
#include "ops/fourier.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Dim size_input(Call& call, std::size_t position) {
  return call.evaluator().extents(as_scalar(call.input(position)))[0];
}

Spectrum spectrum_of(Call& call, bool onesided) {
  return call.flag("onesided", onesided) ? Spectrum::kHalf : Spectrum::kWhole;
}

Value transform(Call& call) {
  const Value x = widened(call.input(0));
  const Value given_axis = call.optional_argument("axis", 2, 20);
  const std::int64_t usual_axis = call.opset() < 20 ? 1 : -2;
  const std::int64_t axis = given_axis ? call.static_integer(given_axis, "axis") : usual_axis;
  const Spectrum spectrum = spectrum_of(call, false);
  const bool inverse = call.flag("inverse");
  const Dim whole = inverse && spectrum == Spectrum::kHalf ? (x.dim(axis) - 1) * 2 : x.dim(axis);
  const Dim length = call.optional_input(1) ? size_input(call, 1) : whole;
  return cast((inverse ? inverse_fourier_transform : fourier_transform)(x, axis, length, spectrum),
              call.input(0).dtype());
}

Value short_time_transform(Call& call) {
  // PyTorch exports real signals without an axis for the parts.
  const Value x = widened(call.input(0).rank() == 2 ? expand_dims(call.input(0), {2}) : call.input(0));
  const bool has_length = static_cast<bool>(call.optional_input(3));
  const Dim length = has_length ? size_input(call, 3) : x.dim(1);
  Value weights = call.optional_input(2) ? widened(call.input(2)) : full(call.graph(), {x.dtype(), {length}}, 1);
  if (has_length) {
    weights = require_shape(weights, {length}, {"a frame has ", length, " elements, but the window ", weights.shape()});
  }
  return cast(short_time_fourier_transform(x, weights, size_input(call, 1), spectrum_of(call, true)),
              call.input(0).dtype());
}

Value as_output_type(Call& call, Value x) { return cast(x, call.dtype("output_datatype", DType::kFloat32)); }

Value window_of(Call& call, const std::vector<double>& terms) {
  const Dim size = size_input(call, 0);
  return as_output_type(call, cosine_window(call.graph(), size, call.flag("periodic", true) ? size : size - 1, terms));
}

Value hamming_window(Call& call) {
  if (call.opset() < 29) return window_of(call, {25.0 / 46, -21.0 / 46});
  return window_of(call, {call.real("alpha", 0.54), -call.real("beta", 0.46)});
}

Value mel_weights(Call& call) {
  const auto hertz = [&](std::size_t position) { return cast(as_scalar(call.input(position)), DType::kFloat64); };
  const MelScale scale{size_input(call, 0), hertz(2), hertz(3), hertz(4)};
  return as_output_type(call, mel_filters(size_input(call, 1), scale));
}

}  // namespace

Operators signal_operators() {
  return {
      {"BlackmanWindow", [](Call& call) { return window_of(call, {0.42, -0.5, 0.08}); }},
      {"DFT", transform},
      {"HammingWindow", hamming_window},
      {"HannWindow", [](Call& call) { return window_of(call, {0.5, -0.5}); }},
      {"MelWeightMatrix", mel_weights},
      {"STFT", short_time_transform},
  };
}

}  // namespace kiln::onnx
