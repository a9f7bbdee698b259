// Tensors whose values are at hand: weights, and what the interpreter computes.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/dim.h"
#include "support/dtype.h"

namespace kiln {

/// Dense, row-major and immutable; copies share their bytes. The bytes may be a range of a mapped file, so they are not
/// read until used, and need not be aligned.
class Tensor {
 public:
  /// Views `bytes`, which `owner` keeps alive. Fails if their number does not suit the shape.
  Tensor(DType dtype, Ints shape, std::span<const std::byte> bytes, std::shared_ptr<const void> owner);
  Tensor(DType dtype, Ints shape, std::vector<std::byte> bytes);

  /// Converts `values` to `dtype`, as `Function::kCast` does.
  static Tensor of_floats(DType dtype, Ints shape, std::span<const double> values);
  static Tensor of_integers(DType dtype, Ints shape, std::span<const std::int64_t> values);

  DType dtype() const { return dtype_; }
  const Ints& shape() const { return shape_; }
  std::int64_t size() const { return bytes_.size() / size_of(dtype_); }
  std::span<const std::byte> bytes() const { return bytes_; }

  /// The element at a row-major position, converted.
  double float_at(std::int64_t position) const;
  std::int64_t integer_at(std::int64_t position) const;

  /// The same bytes, as a vector of another type.
  Tensor viewed_as(DType dtype) const { return {dtype, {std::ssize(bytes_) / size_of(dtype)}, bytes_, owner_}; }
  Tensor reshaped(Ints shape) const { return {dtype_, std::move(shape), bytes_, owner_}; }

  /// The same type, shape and bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  Tensor(DType dtype, Ints shape, const std::shared_ptr<const std::vector<std::byte>>& bytes);

  DType dtype_;
  Ints shape_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
};

/// One element in memory, read or written with the conversions of `Function::kCast`. A uint64 travels as its bits in
/// an int64.
double read_float(DType dtype, const std::byte* element);
std::int64_t read_integer(DType dtype, const std::byte* element);
void write_float(DType dtype, std::byte* element, double value);
void write_integer(DType dtype, std::byte* element, std::int64_t value);

/// The shortest text that reads back as `value` in `dtype`. It never looks like an integer.
std::string float_to_string(double value, DType dtype = DType::kFloat64);

/// "float32[2] [1.0, 2.5]", or "float32[2] [1.0]" if all elements are the same. Many elements are written "[...]".
std::string to_string(const Tensor& tensor);

}  // namespace kiln
