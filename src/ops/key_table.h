// Tables from integers to numbers, which are searched in place of being hashed.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Two vectors of one length. The keys are distinct, and in any order.
struct KeyTable {
  Value keys;
  Value values;
};

/// The value of each of `queries`, and `fallback` for one that is no key. A constant table is sorted at compile time.
Value look_up(const KeyTable& table, Value queries, Value fallback);

}  // namespace kiln::ops
