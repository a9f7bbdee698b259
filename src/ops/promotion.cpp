#include "ops/promotion.h"

#include <utility>

#include "support/error.h"

namespace kiln::ops {

int kind_of(DType dtype) { return is_float(dtype) ? 2 : is_integer(dtype); }

DType promote_types(DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (is_storage_only(a) || is_storage_only(b)) unsupported(a, " and ", b, " have no common type");
  if (is_float(a) && size_of(a) == size_of(b)) return DType::kFloat32;
  if (is_unsigned_integer(a) == is_unsigned_integer(b)) return size_of(a) > size_of(b) ? a : b;
  if (is_unsigned_integer(a)) std::swap(a, b);
  for (const DType wide : {a, DType::kInt16, DType::kInt32, DType::kInt64}) {
    if (size_of(wide) > size_of(b)) return wide;
  }
  unsupported(a, " and ", b, " have no common type");
}

}  // namespace kiln::ops
