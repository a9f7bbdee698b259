// Discrete Fourier transforms of floats. The last axis of a signal has its real part and, if there is one, its
// imaginary part. A transform first cuts its operand to `length` along `axis`, or pads it with zeros.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The half of a spectrum is its first `length / 2 + 1` bins, which for a real signal decide the rest.
enum class Spectrum { kWhole, kHalf };

Value fourier_transform(Value x, std::int64_t axis, const Dim& length, Spectrum spectrum);

/// From half of a spectrum it gives a real signal.
Value inverse_fourier_transform(Value x, std::int64_t axis, const Dim& length, Spectrum spectrum);

/// Transforms frames of `signal` [batch, time, part] that are `step` apart, each times the vector `weights`. Gives
/// [batch, frame, bin, part].
Value short_time_fourier_transform(Value signal, Value weights, const Dim& step, Spectrum spectrum);

}  // namespace kiln::ops
