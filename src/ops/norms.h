// What normalisations divide by, beyond ops/statistics.h. Each takes floats.
#pragma once

#include "ops/reductions.h"

namespace kiln::ops {

/// The logarithm of the sum of the exponentials, without overflow.
Value log_sum_exp(Value x, const Ints& axes, KeepDims keep = kDropDims);

/// The norm of that order along `axes`. The order may be 0 or infinite.
Value vector_norm(Value x, double order, const Ints& axes, KeepDims keep = kDropDims);

/// The core of group normalisation. Axis 1 of `x` becomes two: the groups, and the channels of each.
Value standardize_groups(Value x, std::int64_t groups, double epsilon);

/// The core of local response normalisation: over each element and that many on either side of it along `axis`.
Value sum_of_squares_near(Value x, std::int64_t axis, const Dim& before, const Dim& after);

}  // namespace kiln::ops
