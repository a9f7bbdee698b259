// The memory of one tensor of a model's state.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "abi/abi.h"
#include "artifact/contents.h"
#include "runtime/output.h"

namespace kiln::runtime {

/// A tensor that outlives calls. It is dense, unless it grows: then its axis has a capacity beyond its length.
class Store {
 public:
  using Growth = std::optional<artifact::State::Growth>;

  /// Zeros.
  Store(DType dtype, std::vector<std::int64_t> shape, Growth growth, bool guard_pages);

  const std::vector<std::int64_t>& shape() const { return shape_; }
  /// As generated code takes it.
  abi::Tensor view() const;

  /// Makes the capacity at least `length`, and gives it. Over many calls, that copies each element only a few times.
  std::int64_t reserve(std::int64_t length);
  /// Becomes what a call gave, which is either here already or dense in memory of its own.
  void advance(Output output);

  /// Copy from and to a dense tensor of this shape.
  void fill(const void* dense);
  Output copy() const;

 private:
  std::int64_t bytes_with(std::int64_t capacity) const;
  std::int64_t capacity_for(std::int64_t length) const;
  Buffer allocate(std::int64_t bytes) const;
  /// Calls `visit(dense_offset, own_offset, bytes)` for each piece that is contiguous in both.
  void for_each_piece(const auto& visit) const;

  DType dtype_;
  std::vector<std::int64_t> shape_;
  Growth growth_;
  bool guard_pages_;
  std::int64_t capacity_ = 0;
  Buffer buffer_;
};

}  // namespace kiln::runtime
