#include "lower/pitch.h"

#include "target/target.h"

namespace kiln::lower {
namespace {

/// Up to this many lines, a gap would be a large part of a row.
constexpr std::int64_t kShortRowLines = 4;

}  // namespace

Dim pitch_of(const Dim& size, DType dtype) {
  const std::int64_t line = kCacheLine / size_of(dtype);
  if (provably_at_most(size, kShortRowLines * line)) return size;
  const Dim aligned = ceil_div(size, line) * line;
  return exact_div(aligned, kCacheWay / size_of(dtype)) ? aligned + line : aligned;
}

Shape pitched_strides(const Type& type) {
  Shape strides(type.shape.size());
  Dim stride = 1;
  bool has_gap = false;
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    if (!has_gap && type.shape[axis] != 1) {
      const Dim pitch = pitch_of(stride, type.dtype);
      has_gap = pitch != stride;
      stride = pitch;
    }
    strides[axis] = stride;
    stride = stride * type.shape[axis];
  }
  return strides;
}

}  // namespace kiln::lower
