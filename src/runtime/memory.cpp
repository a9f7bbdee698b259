#include "runtime/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "support/error.h"
#include "support/pages.h"

namespace kiln::runtime {
namespace {

/// Beyond any address space, and far enough from the limit of int64 that the sum over all threads cannot overflow.
constexpr std::int64_t kLargestRequest = std::int64_t{1} << 52;
/// The C library keeps smaller blocks itself.
constexpr std::int64_t kSmallestRecycled = 64 << 10;

[[noreturn]] void out_of_memory(std::int64_t bytes) { fail("out of memory: cannot allocate ", bytes, " bytes"); }

void check_size(std::int64_t bytes) {
  if (bytes < 0 || bytes > kLargestRequest) out_of_memory(bytes);
}

/// Maps `length` bytes, and gives the address within them that `place` picks.
Buffer map(std::int64_t length, int protection, const std::function<std::byte*(std::byte*)>& place) {
  void* base = mmap(nullptr, length, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) out_of_memory(length);
  return {place(static_cast<std::byte*>(base)), [base, length](std::byte*) { munmap(base, length); }};
}

void free_heap(std::byte* memory) { std::free(memory); }

}  // namespace

std::int64_t round_up(std::int64_t bytes, std::int64_t unit) {
  check_size(bytes);
  return (bytes + unit - 1) / unit * unit;
}

Buffer allocate_heap(std::int64_t bytes) {
  check_size(bytes);
  void* memory = std::aligned_alloc(kLineBytes, round_up(std::max<std::int64_t>(bytes, 1), kLineBytes));
  if (memory == nullptr) out_of_memory(bytes);
  return {static_cast<std::byte*>(memory), free_heap};
}

Buffer allocate_pages(std::int64_t bytes) {
  check_size(bytes);
  Buffer buffer = map(bytes + kHugePage, PROT_READ | PROT_WRITE,
                      [](std::byte* base) { return base + -reinterpret_cast<std::uintptr_t>(base) % kHugePage; });
  madvise(buffer.get(), bytes / kHugePage * kHugePage, MADV_HUGEPAGE);  // advice, which the kernel may refuse
  return buffer;
}

Buffer allocate_guarded(std::int64_t bytes) {
  check_size(bytes);
  const std::int64_t page = getpagesize();
  const std::int64_t inside = round_up(bytes, page);
  Buffer buffer = map(inside + 2 * page, PROT_NONE, [=](std::byte* base) { return base + page + inside - bytes; });
  std::byte* start = buffer.get() + bytes - inside;
  // QEMU, unlike Linux, refuses a length of zero.
  if (inside > 0 && mprotect(start, inside, PROT_READ | PROT_WRITE) != 0) out_of_memory(bytes);
  std::memset(start, 0xff, inside);
  return buffer;
}

Buffer map_code(std::span<const std::byte> image) {
  Buffer buffer = map(image.size(), PROT_READ | PROT_WRITE, std::identity{});
  std::ranges::copy(image, buffer.get());
  if (mprotect(buffer.get(), image.size(), PROT_READ | PROT_EXEC) != 0) {
    unsupported("this system does not let the model's code be made executable: ", std::strerror(errno));
  }
  char* begin = reinterpret_cast<char*>(buffer.get());
  __builtin___clear_cache(begin, begin + image.size());
  return buffer;
}

std::int64_t with_headroom(std::int64_t bytes) {
  check_size(bytes);
  return round_up(bytes, std::max<std::int64_t>(std::bit_floor<std::uint64_t>(bytes) / 8, 1));
}

Buffer Recycler::allocate(std::int64_t bytes) {
  if (bytes < kSmallestRecycled) return allocate_heap(bytes);
  const std::int64_t capacity = with_headroom(bytes);
  Buffer buffer = take(capacity);
  buffer.get_deleter() = [home = weak_from_this(), capacity](std::byte* memory) {
    Buffer returned(memory, free_heap);
    if (const auto recycler = home.lock()) recycler->keep({capacity, std::move(returned)});
  };
  return buffer;
}

Buffer Recycler::take(std::int64_t capacity) {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    const auto spare = std::ranges::find(spares_, capacity, &Spare::capacity);
    if (spare != spares_.end()) {
      Buffer buffer = std::move(spare->buffer);
      spares_.erase(spare);
      return buffer;
    }
  }
  return allocate_heap(capacity);
}

void Recycler::keep(Spare spare) {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    spares_.push_back(std::move(spare));
    if (spares_.size() > spare_limit_) spares_.pop_front();
  }
}

}  // namespace kiln::runtime
