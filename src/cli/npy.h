// NumPy's format for one array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "abi/abi.h"

namespace kiln::cli {

/// A dense row-major tensor that owns its bytes, and that a model may overwrite.
struct Array {
  DType dtype;
  std::vector<std::int64_t> shape;
  std::vector<std::byte> bytes;
  /// NumPy saves the one-byte types of ml_dtypes as plain records, so only a model can say which this is.
  bool is_untyped = false;

  abi::Tensor view() { return {bytes.data(), shape.data(), std::ssize(shape), static_cast<std::int64_t>(dtype)}; }
};

/// The size of the data of such an array. Fails if that overflows.
std::int64_t byte_count(DType dtype, std::span<const std::int64_t> shape);

/// Takes either byte order and either element order. Two-byte records are bfloat16, which is how NumPy saves that.
Array decode_npy(std::span<const std::byte> file);
std::vector<std::byte> encode_npy(const abi::Tensor& tensor);

}  // namespace kiln::cli
