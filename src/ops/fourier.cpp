#include "ops/fourier.h"

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/resampling.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

/// Gives `axis` counted from the start.
std::int64_t expect_signal(Value x, std::int64_t axis, const Dim& length) {
  axis = normalize_axis(axis, x.rank());
  if (axis == x.rank() - 1) fail("cannot transform along the last axis, which has the real and imaginary parts");
  require(x.graph(), min(x.dim(-1) - 1, 0) - max(x.dim(-1) - 2, 0),
          {"the last axis of a signal must have 1 or 2 elements, not ", x.dim(-1)});
  require(x.graph(), min(length - 1, 0), {"the length of a transform must be positive, not ", length});
  return axis;
}

Dim bins_of(const Dim& length, Spectrum spectrum) {
  return spectrum == Spectrum::kHalf ? floor_div(length, 2) + 1 : length;
}

Value conjugate(Value x) { return x * cast(1.0 - iota(x.graph(), x.dim(-1)) * 2, x.dtype()); }

/// [batch, frame, time, part].
Value frames_of(Value signal, const Dim& length, const Dim& step) {
  if (step.is_constant()) return move_axis(window(signal, {1}, {length}, {step.value()}, {1}), -1, -2);
  Graph& graph = signal.graph();
  const Value starts = iota(graph, floor_div(signal.dim(1) - length, step) + 1) * dimension(graph, step);
  return take(signal, expand_dims(starts, {1}) + iota(graph, length), 1);
}

}  // namespace

Value fourier_transform(Value x, std::int64_t axis, const Dim& length, Spectrum spectrum) {
  Graph& graph = x.graph();
  axis = expect_signal(x, axis, length);
  if (spectrum == Spectrum::kHalf) require(graph, x.dim(-1) - 1, {"a one-sided transform needs a real signal"});
  x = move_axis(x, axis, -2);
  Shape shape(x.shape().begin(), x.shape().end() - 2);
  const Dim rows = product(shape);
  const Dim bins = bins_of(length, spectrum);
  const Values operands{reshape(x, {rows, x.dim(-2), x.dim(-1)}), dimension(graph, length), dimension(graph, bins)};
  shape.insert(shape.end(), {bins, 2});
  return move_axis(reshape(external("fft", operands, {{x.dtype(), {rows, bins, 2}}}, {})[0], shape), -2, axis);
}

Value inverse_fourier_transform(Value x, std::int64_t axis, const Dim& length, Spectrum spectrum) {
  Graph& graph = x.graph();
  axis = expect_signal(x, axis, length);
  if (spectrum == Spectrum::kHalf) {
    // A bin and its mirror image add the same to the real part. The first and the middle one are their own images.
    x = slice_axis(x, axis, 0, min(x.dim(axis), bins_of(length, spectrum)));
    const Value bin = iota(graph, x.dim(axis));
    const Value single = equal(bin * (bin * 2 - dimension(graph, length)), scalar_like(bin, 0));
    x = x * along_axis(2.0 - cast(single, x.dtype()), x, axis);
  }
  const Value y = fourier_transform(conjugate(x), axis, length, Spectrum::kWhole);
  const Value signal = spectrum == Spectrum::kHalf ? slice_axis(y, -1, 0, 1) : conjugate(y);
  return signal / cast(dimension(graph, length), x.dtype());
}

Value short_time_fourier_transform(Value signal, Value weights, const Dim& step, Spectrum spectrum) {
  Graph& graph = signal.graph();
  if (signal.rank() != 3) fail("expected a signal [batch, time, part], not ", signal.shape());
  if (weights.rank() != 1) fail("the window must be a vector, not ", weights.shape());
  const Dim& length = weights.dim(0);
  expect_signal(signal, 1, length);
  require(graph, min(step - 1, 0), {"the step between frames must be positive, not ", step});
  require(graph, min(signal.dim(1) - length, 0), {"a frame of ", length, " does not fit a signal of ", signal.dim(1)});
  return fourier_transform(frames_of(signal, length, step) * expand_dims(weights, {1}), 2, length, spectrum);
}

}  // namespace kiln::ops
