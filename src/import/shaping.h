// Operators whose shapes a model computes, or leaves to be worked out.
#pragma once

#include "import/evaluator.h"

namespace kiln {

/// What a 0 in a new shape means: no elements, or the operand's extent at that axis.
enum class Zero { kIsZero, kCopies };

/// A -1 in `shape` stands for what is left. A symbolic size is taken at its word.
Value reshape_to(Value x, Shape shape, Zero zero = Zero::kIsZero);
/// The same for an integer vector, which may be data.
Value reshape_to(Evaluator& evaluator, Value x, Value shape, Zero zero = Zero::kIsZero);

/// Drops every axis whose extent is one. A symbolic extent is required not to be.
Value squeeze_all(Value x);

/// NumPy's `arange`, of tensors of one element, in the type of `first`.
Value range(Evaluator& evaluator, Value first, Value limit, Value step);

}  // namespace kiln
