// Moving data between the ranks of a job. Whatever is computed with it, such as a sum, is left to other ops.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// A box of a tensor, and the rank that it goes to or comes from, which may be this one.
struct Parcel {
  std::int64_t peer;
  Shape starts;
  Shape extents;
};

/// At most one of each for a peer.
struct Parcels {
  std::vector<Parcel> sent;
  std::vector<Parcel> received;
};

/// Sends boxes of `x`, and gives a tensor of `shape` that is made of the boxes received.
Value exchange(Value x, const Parcels& parcels, const Shape& shape);

/// What the peers sent, one after another. An origin is a position among them.
struct Delivery {
  Value origins;
  Value keys;
  Value values;
};

/// Sends each key, and its row of `values`, to the one of `peers` whose position `destinations` has. All but `values`
/// are int64 vectors.
Delivery deliver(Value destinations, const Ints& peers, Value keys, Value values);

/// Both are external calls. Other ranks wait for it, so no pass removes, merges or folds one.
bool is_collective(const Node& node);

}  // namespace kiln::ops
