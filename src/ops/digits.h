// Small unsigned codes, packed densely into words along the last axis.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Each `group` codes are the digits of one number in base `radix`, the first being the least. The numbers follow one
/// another with as few bits as they need, from the low end of a row's first word on.
struct Digits {
  std::int64_t radix;
  std::int64_t group = 1;
};

/// `word` is an unsigned type. What is left of the last word is zero.
Value pack_digits(Value codes, const Digits& digits, DType word);
/// Gives `count` codes of each row, as uint8.
Value unpack_digits(Value words, const Digits& digits, const Dim& count);

}  // namespace kiln::ops
