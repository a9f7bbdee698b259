// Attention on operands of any rank, as PyTorch defines it.
#pragma once

#include <array>

#include "ops/attention.h"

namespace kiln::ops {

/// The queries, keys and values are [..., heads, length, width], and their leading axes broadcast. `mask` is null, or
/// true where a key is seen, or a float bias. A query that it leaves no key gives zeros. The output has the operands'
/// rank, and the other steps one batch axis.
Attended attend_in_batches(std::array<Value, 3> operands, Value mask, bool is_causal, std::optional<double> scale,
                           const std::function<Value(Value)>& modify_weights = {});

}  // namespace kiln::ops
