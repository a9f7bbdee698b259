// The transcendental functions that models use most, on float32, in native instructions.
//
// All are right for NaN and the infinities, and expect denormals to be flushed. Errors are in units of the last place.
#pragma once

#include "loop/expression.h"

namespace kiln::loop {

/// Within 3 for |x| < 16, and within 6 beyond, where x's own last place is worth 16. Results under 2^-125 may be 0.
Expression approximate_exp(Expression x);
/// Within 2.
Expression approximate_log(Expression x);
/// Within 6, never beyond ±1, and exactly ±1 for large x; and so is erf.
Expression approximate_tanh(Expression x);
Expression approximate_erf(Expression x);

}  // namespace kiln::loop
