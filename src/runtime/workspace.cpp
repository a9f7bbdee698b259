#include "runtime/workspace.h"

#include <algorithm>

#include "support/error.h"

namespace kiln::runtime {
namespace {

std::int64_t in_lines(std::int64_t bytes) { return round_up(bytes, kLineBytes); }

std::byte* aligned(std::byte* address) { return address + -reinterpret_cast<std::uintptr_t>(address) % kLineBytes; }

/// Replaces `buffer` with a larger one, or a guarded one, and returns its size. The old one goes first, so that the two
/// never add up.
std::int64_t renew(Buffer& buffer, std::int64_t bytes, bool guard_pages) {
  buffer.reset();
  if (!guard_pages) bytes = with_headroom(bytes);
  buffer = guard_pages ? allocate_guarded(bytes) : allocate_pages(bytes);
  return bytes;
}

}  // namespace

std::int64_t workspace_bytes(std::int64_t arena_bytes, std::int64_t scratch_bytes, int threads) {
  return kLineBytes + in_lines(arena_bytes) + threads * in_lines(scratch_bytes);
}

Workspace::Workspace(int threads, bool guard_pages, std::size_t spares)
    : guard_pages_(guard_pages),
      scratch_(threads),
      scratch_addresses_(threads),
      recycler_(std::make_shared<Recycler>(spares)) {}

void Workspace::borrow(std::span<std::byte> memory) {
  borrowed_ = memory;
  arena_.reset();
  for (Buffer& each : scratch_) each.reset();
  arena_bytes_ = scratch_bytes_ = -1;
  last_arena_ = 0;
}

std::int64_t Workspace::bytes_needed(std::int64_t arena_bytes, std::int64_t scratch_bytes) const {
  return workspace_bytes(std::max(arena_bytes, largest_arena_), std::max(scratch_bytes, largest_scratch_), threads());
}

void Workspace::expect_room(std::int64_t arena_bytes, std::int64_t scratch_bytes) const {
  const std::int64_t needed = workspace_bytes(arena_bytes, scratch_bytes, threads());
  if (needed > std::ssize(borrowed_))
    fail("the workspace has ", borrowed_.size(), " bytes, and this run needs at least ", needed);
}

std::byte* Workspace::arena(std::int64_t bytes) {
  last_arena_ = in_lines(bytes);
  largest_arena_ = std::max(largest_arena_, bytes);
  if (borrowed_.data() != nullptr) {
    expect_room(bytes, 0);
    return aligned(borrowed_.data());
  }
  if (guard_pages_ || bytes > arena_bytes_ || bytes < 0) {
    arena_bytes_ = -1;  // in case there is no room
    arena_bytes_ = renew(arena_, bytes, guard_pages_);
  }
  return arena_.get();
}

std::byte* const* Workspace::scratch(std::int64_t bytes) {
  const std::int64_t each = in_lines(bytes);
  largest_scratch_ = std::max(largest_scratch_, bytes);
  if (borrowed_.data() != nullptr) {
    expect_room(last_arena_, bytes);
    for (int thread = 0; thread < threads(); ++thread)
      scratch_addresses_[thread] = aligned(borrowed_.data()) + last_arena_ + thread * each;
    return scratch_addresses_.data();
  }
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
