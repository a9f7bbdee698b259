// What a model means that dequantises, computes in floats, and quantises again.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// A sum or a product of dequantised 8-bit tensors becomes an exact int32 sum of their codes, times the product of
/// their scales. A bias with that scale is added as an integer. To quantise such sums takes one float32 product and one
/// rounding, halves to even, with any constant factors and terms on the way folded in. Views, pads, concats, clips and
/// maximum pools between a dequantisation and a quantisation work on codes.
///
/// This decides how the model rounds, so it is no optimisation: it is done as a model is read, for the interpreter too.
/// A graph that dequantises nothing but weights is left as it is.
Graph use_integer_arithmetic(Graph graph);

}  // namespace kiln::passes
