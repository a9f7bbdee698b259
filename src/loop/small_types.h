// The types that have no arithmetic, to and from those that have, in vector instructions.
#pragma once

#include "ir/small_floats.h"
#include "loop/expression.h"

namespace kiln::loop {

/// As `SmallFloat::decode`, to float32.
Expression decode(Expression x, const SmallFloat& format);
/// As `SmallFloat::encode`, from float32.
Expression encode(Expression x, const SmallFloat& format);

/// An integer of fewer than 8 bits as int8, and the low bits of an int8 as such an integer.
Expression extend_bits(Expression x);
Expression keep_bits(Expression x, DType to);

}  // namespace kiln::loop
