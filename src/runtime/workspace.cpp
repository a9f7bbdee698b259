#include "runtime/workspace.h"

namespace kiln::runtime {
namespace {

/// Replaces `buffer` with a larger one, or a guarded one, and returns its size. The old one goes first, so that the two
/// never add up.
std::int64_t renew(Buffer& buffer, std::int64_t bytes, bool guard_pages) {
  buffer.reset();
  if (!guard_pages) bytes = with_headroom(bytes);
  buffer = guard_pages ? allocate_guarded(bytes) : allocate_pages(bytes);
  return bytes;
}

}  // namespace

Workspace::Workspace(int threads, bool guard_pages, std::size_t spares)
    : guard_pages_(guard_pages),
      scratch_(threads),
      scratch_addresses_(threads),
      recycler_(std::make_shared<Recycler>(spares)) {}

std::byte* Workspace::arena(std::int64_t bytes) {
  if (guard_pages_ || bytes > arena_bytes_ || bytes < 0) {
    arena_bytes_ = -1;  // in case there is no room
    arena_bytes_ = renew(arena_, bytes, guard_pages_);
  }
  return arena_.get();
}

std::byte* const* Workspace::scratch(std::int64_t bytes) {
  if (guard_pages_ || bytes > scratch_bytes_ || bytes < 0) {
    scratch_bytes_ = -1;  // in case there is no room
    std::int64_t capacity = 0;
    for (int thread = 0; thread < threads(); ++thread) {
      capacity = renew(scratch_[thread], bytes, guard_pages_);
      scratch_addresses_[thread] = scratch_[thread].get();
    }
    scratch_bytes_ = capacity;
  }
  return scratch_addresses_.data();
}

Buffer Workspace::allocate(std::int64_t bytes) {
  return guard_pages_ ? allocate_guarded(bytes) : recycler_->allocate(bytes);
}

}  // namespace kiln::runtime
