// The memory that a model runs in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

namespace kiln::runtime {

/// Memory that knows how it is given back. The functions that make one fail with an Error if there is no room.
using Buffer = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

inline constexpr std::int64_t kLineBytes = 64;

/// Fails, as for lack of memory, if `bytes` is negative or beyond any machine.
std::int64_t round_up(std::int64_t bytes, std::int64_t unit);

/// From the C library's heap, aligned to a cache line.
Buffer allocate_heap(std::int64_t bytes);

/// Fresh pages. Each whole 2 MB of them is offered as a huge page, and the rest is not, so nothing is rounded up.
Buffer allocate_pages(std::int64_t bytes);

/// Ends flush against a page that faults, and has another before its start. It and the slack in front of it are filled
/// with 0xFF, which is NaN in every float type and -1 as an index.
Buffer allocate_guarded(std::int64_t bytes);

/// An executable, read-only copy of `image`.
Buffer map_code(std::span<const std::byte> image);

/// `bytes` rounded up by at most an eighth, so that a size that creeps upwards seldom needs new memory.
std::int64_t with_headroom(std::int64_t bytes);

/// A heap that keeps the last few large blocks that came back to it. The C library would return them to the system,
/// and each call would fault its outputs in afresh. Any thread may use it, and its buffers may outlive its owner.
class Recycler : public std::enable_shared_from_this<Recycler> {
 public:
  explicit Recycler(std::size_t spare_limit) : spare_limit_(spare_limit) {}

  Buffer allocate(std::int64_t bytes);

 private:
  struct Spare {
    std::int64_t capacity;
    Buffer buffer;
  };

  Buffer take(std::int64_t capacity);
  void keep(Spare spare);

  const std::size_t spare_limit_;
  std::mutex mutex_;  // only ever tried: the heap serves as well, and a fork may have left it locked
  std::deque<Spare> spares_;
};

}  // namespace kiln::runtime
