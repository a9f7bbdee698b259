// Python's values, as Keras writes them in JSON.
#pragma once

#include <optional>

#include "import/datum.h"

namespace kiln::keras {

/// What `...` becomes.
inline constexpr const char* kEllipsis = "...";

/// With tuples as lists, arrays as tensors, and slices as the fields `start`, `stop` and `step`.
Datum decode_literals(const Datum& document);

/// A tensor, a number or nested lists of numbers. Python's numbers are bool, int32 or float32 unless `dtype` is given.
Tensor tensor_of(const Datum& literal, std::optional<DType> dtype = {});

DType dtype_named(const std::string& name);

/// The fields in the order in which Keras flattens a dictionary: that of their names.
Datum::Fields sorted_fields(const Datum& dictionary);

}  // namespace kiln::keras
