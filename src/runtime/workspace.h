// The memory that a context keeps from call to call.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/memory.h"

namespace kiln::runtime {

/// An arena and scratch for each thread, which only grow. With guard pages nothing is kept: every request gets fresh
/// memory of exactly its size.
class Workspace {
 public:
  /// It keeps up to `spares` large buffers that were given back.
  Workspace(int threads, bool guard_pages, std::size_t spares);

  int threads() const { return static_cast<int>(scratch_.size()); }

  /// What these two return is good until they are next called.
  std::byte* arena(std::int64_t bytes);
  std::byte* const* scratch(std::int64_t bytes);

  /// Any thread may call this.
  Buffer allocate(std::int64_t bytes);

 private:
  bool guard_pages_;
  Buffer arena_;
  std::int64_t arena_bytes_ = -1;
  std::vector<Buffer> scratch_;
  std::vector<std::byte*> scratch_addresses_;
  std::int64_t scratch_bytes_ = -1;
  std::shared_ptr<Recycler> recycler_;
};

}  // namespace kiln::runtime
