// The memory that a context keeps from call to call.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/memory.h"

namespace kiln::runtime {

/// What a caller must lend for that much, wherever it starts.
std::int64_t workspace_bytes(std::int64_t arena_bytes, std::int64_t scratch_bytes, int threads);

/// An arena and scratch for each thread, which only grow. With guard pages nothing is kept: every request gets fresh
/// memory of exactly its size.
class Workspace {
 public:
  /// It keeps up to `spares` large buffers that were given back.
  Workspace(int threads, bool guard_pages, std::size_t spares);

  int threads() const { return static_cast<int>(scratch_.size()); }

  /// From now on the arena and then the scratch lie in `memory`. With a null address they are its own again.
  void borrow(std::span<std::byte> memory);
  /// The memory to borrow for all that has been asked for, and for that much.
  std::int64_t bytes_needed(std::int64_t arena_bytes = 0, std::int64_t scratch_bytes = 0) const;

  /// What these two return is good until they are next called.
  std::byte* arena(std::int64_t bytes);
  std::byte* const* scratch(std::int64_t bytes);

  /// Any thread may call this.
  Buffer allocate(std::int64_t bytes);

 private:
  void expect_room(std::int64_t arena_bytes, std::int64_t scratch_bytes) const;

  bool guard_pages_;
  std::span<std::byte> borrowed_;
  std::int64_t last_arena_ = 0;
  std::int64_t largest_arena_ = 0;
  std::int64_t largest_scratch_ = 0;
  Buffer arena_;
  std::int64_t arena_bytes_ = -1;
  std::vector<Buffer> scratch_;
  std::vector<std::byte*> scratch_addresses_;
  std::int64_t scratch_bytes_ = -1;
  std::shared_ptr<Recycler> recycler_;
};

}  // namespace kiln::runtime
