// Counting runs of tokens.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// How often each of `grams` [gram, token] occurs in each row of `tokens`, as int64 [row, gram]. The tokens of an
/// occurrence are evenly spaced, with up to `most_skipped` others between neighbours.
Value count_ngrams(Value tokens, Value grams, std::int64_t most_skipped);

}  // namespace kiln::ops
