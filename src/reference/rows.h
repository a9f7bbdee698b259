// The interpreter's one loop nest.
#pragma once

#include <array>
#include <cstring>
#include <functional>

#include "reference/array.h"

namespace kiln::reference {

/// A result, and the three operands of a select.
inline constexpr int kMostArrays = 4;

/// The same run of elements in each of several arrays, of which the first is the result.
struct Row {
  std::int64_t length;
  std::array<std::byte*, kMostArrays> starts;
  std::array<std::int64_t, kMostArrays> strides;  // in bytes

  std::byte* at(int array, std::int64_t i) const { return starts[array] + i * strides[array]; }

  template <typename T>
  T get(int array, std::int64_t i) const {
    T value;
    std::memcpy(&value, at(array, i), sizeof value);
    return value;
  }

  template <typename T>
  void set(std::int64_t i, T value) const {
    std::memcpy(at(0, i), &value, sizeof value);
  }
};

/// Covers `arrays`, which have one shape, with rows. They come in an order that suits the cache, whatever the strides.
void for_each_row(const Arrays& arrays, const std::function<void(Row)>& visit);

}  // namespace kiln::reference
