#include "runtime/store.h"

#include <cstring>
#include <functional>
#include <numeric>
#include <span>

#include "runtime/inputs.h"
#include "support/error.h"
#include "support/pages.h"

namespace kiln::runtime {
namespace {

/// A capacity is an odd multiple of this. So rows of floats start on cache lines, and spread over the cache's sets.
constexpr std::int64_t kCapacityUnit = 16;

std::int64_t product(std::span<const std::int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies());
}

}  // namespace

Store::Store(DType dtype, std::vector<std::int64_t> shape, Growth growth, bool guard_pages)
    : dtype_(dtype),
      shape_(std::move(shape)),
      growth_(growth),
      guard_pages_(guard_pages),
      capacity_(growth && shape_[growth->axis] > 0 ? capacity_for(shape_[growth->axis]) : 0),
      buffer_(allocate(bytes_with(capacity_))) {
  std::memset(buffer_.get(), 0, bytes_with(capacity_));
}

abi::Tensor Store::view() const {
  return {buffer_.get(), shape_.data(), std::ssize(shape_), static_cast<std::int64_t>(dtype_)};
}

std::int64_t Store::reserve(std::int64_t length) {
  if (!growth_) bug("the model's code appends to state that does not grow");
  if (length <= capacity_) return capacity_;
  const std::int64_t capacity = capacity_for(length);
  Buffer larger = allocate(bytes_with(capacity));
  if (const std::int64_t used = bytes_of(view()); used > 0) {
    const std::int64_t inner = growth_->stored_last ? 1 : product(std::span(shape_).subspan(growth_->axis + 1));
    const std::int64_t position_bytes = inner * size_of(dtype_);
    const std::int64_t row_bytes = shape_[growth_->axis] * position_bytes;
    for (std::int64_t row = 0; row < used / row_bytes; ++row) {
      std::memcpy(larger.get() + row * capacity * position_bytes, buffer_.get() + row * capacity_ * position_bytes,
                  row_bytes);
    }
  }
  buffer_ = std::move(larger);
  return capacity_ = capacity;
}

void Store::advance(Output output) {
  shape_ = std::move(output.shape);
  if (output.owner) buffer_ = std::move(output.owner);
}

void Store::for_each_piece(const auto& visit) const {
  const std::int64_t bytes = bytes_of(view());
  if (bytes == 0) return;
  if (!growth_) return visit(0, 0, bytes);
  const std::int64_t length = shape_[growth_->axis];
  const std::int64_t inner = product(std::span(shape_).subspan(growth_->axis + 1));
  const std::int64_t element = size_of(dtype_);
  for (std::int64_t outer = 0; outer < product(std::span(shape_).first(growth_->axis)); ++outer) {
    const std::int64_t dense = outer * length * inner * element;
    const std::int64_t own = outer * capacity_ * inner * element;
    if (!growth_->stored_last) {
      visit(dense, own, length * inner * element);
      continue;
    }
    for (std::int64_t i = 0; i < inner; ++i) {
      for (std::int64_t position = 0; position < length; ++position)
        visit(dense + (position * inner + i) * element, own + (i * capacity_ + position) * element, element);
    }
  }
}

void Store::fill(const void* dense) {
  for_each_piece([&](std::int64_t from, std::int64_t to, std::int64_t bytes) {
    std::memcpy(buffer_.get() + to, static_cast<const std::byte*>(dense) + from, bytes);
  });
}

Output Store::copy() const {
  Buffer owner = allocate_heap(bytes_of(view()));
  std::byte* dense = owner.get();
  for_each_piece([&](std::int64_t to, std::int64_t from, std::int64_t bytes) {
    std::memcpy(dense + to, buffer_.get() + from, bytes);
  });
  return {dense, shape_, std::move(owner)};
}

std::int64_t Store::bytes_with(std::int64_t capacity) const {
  std::int64_t bytes = size_of(dtype_);
  for (std::int64_t axis = 0; axis < std::ssize(shape_); ++axis) {
    if (__builtin_mul_overflow(bytes, growth_ && axis == growth_->axis ? capacity : shape_[axis], &bytes))
      fail("out of memory: the state is too large");
  }
  return bytes;
}

/// Half as much again. With guard pages there is no slack, so that the last element is against one.
std::int64_t Store::capacity_for(std::int64_t length) const {
  return guard_pages_ ? length : ((with_headroom(length) * 3 / 2 / kCapacityUnit + 1) | 1) * kCapacityUnit;
}

Buffer Store::allocate(std::int64_t bytes) const {
  if (guard_pages_) return allocate_guarded(bytes);
  return bytes < kHugePage ? allocate_heap(bytes) : allocate_pages(bytes);
}

}  // namespace kiln::runtime
