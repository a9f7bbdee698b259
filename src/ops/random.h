// Random numbers. Each is a function of a key and its own position, so it does not matter which thread computes it.
#pragma once

#include <array>
#include <cstdint>

#include "ir/graph.h"

namespace kiln::ops {

/// The halves of a 64-bit number, as uint32, low one first.
using Words = std::array<Value, 2>;

/// The key for a seed, in those iterations of nested loops. Each iteration has its own.
Words seeded_key(Graph& graph, std::uint64_t seed, const Shape& iterations);
/// A key from the primitive `entropy`, an external call that gives two new words each time it is reached.
Words fresh_key(Graph& graph);

/// Whether `node` is `entropy`: the one op whose result its operands do not decide, so that no pass may fold or merge
/// it.
bool is_entropy(const Node& node);

/// Threefry-2x32 with 20 rounds, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
Words threefry(const Words& key, const Words& counter);

/// From 0 up to but not including 1. The type is float32 or float64.
Value random_uniform(const Words& key, const Type& type);
/// With a mean of 0 and a variance of 1.
Value random_normal(const Words& key, const Type& type);

/// For each row of a matrix, `count` int64 columns, each drawn with the softmax of the row as its probability.
Value random_categorical(const Words& key, Value logits, const Dim& count);

}  // namespace kiln::ops
