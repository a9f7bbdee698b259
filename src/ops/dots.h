// Contractions that machines do a 32-bit word at a time.
#pragma once

#include "ops/reductions.h"

namespace kiln::ops {

/// The attribute `dot` of a contraction, whose result is then int32.
enum class Dot {
  kNone,
  /// A hint that changes no result: the last axis of both operands is summed, and holds four bytes or two int16.
  kWords,
  /// The same, with the promise that the first two products of a word, and the last two, sum within 16 bits.
  kSmallWords,
  /// The operands are uint32. Their product is how many bits are set in both.
  kCommonBits,
};

Dot dot_of(const Node& node);
Value contract(Value left, Value right, const Einsum& spec, Dot dot);

/// How many elements along the last reduced axis of `node` make a word. One, unless it has the hint.
std::int64_t word_length(const Node& node);

}  // namespace kiln::ops
