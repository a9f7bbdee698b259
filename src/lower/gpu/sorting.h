// A stable sort of rows of keys.
#pragma once

#include "lower/gpu/frame.h"

namespace kiln::lower::gpu {

/// An element of what is sorted, in global memory: its key, and the position in its row that it came from.
struct Entries {
  Frame& frame;
  Register memory;

  Register key(const Dim& element) const;
  Register origin(const Dim& element) const;
  void store(const Dim& element, Register key, Register origin) const;
};

/// A uint64 for an element, counted over all rows.
using KeyOf = std::function<Register(Frame&, const Dim& element)>;

/// Gives the memory of the sorted entries, for the caller to release.
Register launch_sort(const Site& site, const Dim& rows, const Dim& length, const Origins& origins, const KeyOf& key_of);

}  // namespace kiln::lower::gpu
