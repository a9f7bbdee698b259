// Making, editing and joining the sequences of ops/sequence.h.
//
// Tensors lie in `data` in order and without gaps. Where they differ in rank, the shorter shapes end in `kNoAxis`.
#pragma once

#include <optional>
#include <vector>

#include "ops/sequence.h"

namespace kiln::ops {

/// Its magnitude is one, so the size of a tensor is still the product of the magnitudes in its row.
inline constexpr std::int64_t kNoAxis = -1;

/// What several shapes of one rank have in common: for each axis its extent, unless that varies.
using Outline = std::vector<std::optional<Dim>>;

/// `shapes` is int64, with a row for each tensor.
Sequence sequence_of(Value data, Value shapes);
Value shapes_of(const Sequence& sequence);

/// `tensors` must not be empty.
Sequence pack(const Values& tensors);

/// The caller sees to it that `position` is within the sequence, or for `insert` at its end.
Sequence insert(const Sequence& sequence, Value x, const Dim& position);
Sequence erase(const Sequence& sequence, const Dim& position);

/// The tensors along a new first axis, and back. They are required to have one shape.
Value stack(const Sequence& sequence, const Outline& outline);
Sequence unstack(Value x);

/// The tensors joined along `axis`, and back. `sizes` is an int64 vector.
Value concatenate(const Sequence& sequence, const Outline& outline, std::int64_t axis);
Sequence split(Value x, std::int64_t axis, Value sizes);

}  // namespace kiln::ops
