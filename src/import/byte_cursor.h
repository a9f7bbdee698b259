// Reading a binary file from front to back.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "ir/tensor.h"
#include "support/error.h"
#include "support/mapped_file.h"

namespace kiln {

/// Numbers are little-endian. Each read fails if the file ends too soon.
class ByteCursor {
 public:
  explicit ByteCursor(std::shared_ptr<const MappedFile> file) : file_(std::move(file)), rest_(file_->bytes()) {}

  std::size_t bytes_left() const { return rest_.size(); }

  std::span<const std::byte> take(std::uint64_t count) {
    if (count > rest_.size()) fail("the file ends too soon");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  template <typename T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  /// A view of the file.
  Tensor tensor(DType dtype, const Ints& shape) {
    std::uint64_t bytes = size_of(dtype);
    for (const std::int64_t extent : shape) {
      if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) fail("no tensor has the shape ", shape);
    }
    return {dtype, shape, take(bytes), file_};
  }

 private:
  std::shared_ptr<const MappedFile> file_;
  std::span<const std::byte> rest_;
};

}  // namespace kiln
