// Integer contractions, in the form that a target multiplies fastest.
#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace kiln::passes {

/// A contraction of codes less their zero points becomes one of the codes themselves, a word at a time, and a
/// correction. Padding then holds the zero point. Codes are stored with the sign that the target's instruction wants,
/// or as int16 where its instruction for bytes could saturate. Every result stays the same.
Graph use_dot_products(const Graph& graph, const Target& target);

}  // namespace kiln::passes
