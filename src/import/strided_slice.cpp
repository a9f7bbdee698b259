#include "import/strided_slice.h"

#include "import/slicing.h"
#include "ops/map.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln {
namespace {

using namespace ops;

/// The masks have no more bits.
constexpr std::int64_t kMostEntries = 64;

bool has_bit(std::int64_t mask, std::int64_t entry) { return (mask >> entry & 1) != 0; }

std::int64_t entry_count(const StridedSlice& index) {
  for (const Value& list : {index.begin, index.end, index.strides}) {
    if (!is_integer(list.dtype()) || list.rank() != 1 || list.shape() != index.begin.shape() ||
        list.dim(0).value() > kMostEntries) {
      fail("begin, end and strides must be integer vectors of one length, not ", index.begin.type(), ", ",
           index.end.type(), " and ", index.strides.type());
    }
  }
  return index.begin.dim(0).value();
}

/// How many axes of `x` no entry names.
std::int64_t unnamed_axes(Value x, const StridedSlice& index) {
  std::int64_t left = x.rank();
  int ellipses = 0;
  for (std::int64_t entry = 0; entry < entry_count(index); ++entry) {
    ellipses += has_bit(index.ellipsis_mask, entry);
    left -= !has_bit(index.ellipsis_mask | index.new_axis_mask, entry);
  }
  if (ellipses > 1) fail("an index can have only one ellipsis");
  if (left < 0) fail("an index of ", x.rank() - left, " axes does not suit ", x.shape());
  return left;
}

}  // namespace

Value strided_slice(Evaluator& evaluator, Value x, const StridedSlice& index) {
  const std::int64_t unnamed = unnamed_axes(x, index);
  std::int64_t axis = 0;
  for (std::int64_t entry = 0; entry < entry_count(index); ++entry) {
    const auto own = [&](Value list) { return cast(select_along(list, 0, entry), DType::kInt64); };
    if (has_bit(index.ellipsis_mask, entry)) {
      axis += unnamed;
    } else if (has_bit(index.new_axis_mask, entry)) {
      x = expand_dims(x, {axis++});
    } else if (has_bit(index.shrink_axis_mask, entry)) {
      x = take_at(evaluator, x, own(index.begin), axis);
    } else {
      const Value step = own(index.strides);
      const Value far = scalar_like(step, kLargestSymbol);
      const Value beyond = where(less(step, scalar_like(step, 0)), -far, far);
      const Value begin = has_bit(index.begin_mask, entry) ? -beyond : own(index.begin);
      x = slice_along(evaluator, x, axis++, begin, has_bit(index.end_mask, entry) ? beyond : own(index.end), step);
    }
  }
  return x;
}

}  // namespace kiln
