// How loops walk over memory.
#pragma once

#include "ir/estimates.h"
#include "ir/graph.h"

namespace kiln::lower {

/// An element of a value.
struct Element {
  Value value;
  Index index;
};

/// The same element, in the operand of a view.
Element through_view(const Element& element);
/// The same element, in a view of its value. The view must be a reshape, a transpose or a crop, which may not have it.
Element seen_by(const Node& view, const Element& element);

/// A slice that only drops the ends of axes, and keeps the last axis whole.
bool is_crop(const Node& node);

/// How an offset differs between the lanes of a vector.
enum class Stride {
  kNone,
  kUnit,
  kNoneOrUnit,  // of a broadcast that only a run can decide
  kIrregular,
};

/// For vectors of `lanes` consecutive values of `variable` that start at a multiple of `lanes`.
Stride stride_along(const Dim& offset, const Dim& variable, std::int64_t lanes);

/// The last axis whose extent is not one, which is the one that vectors run along; -1 if there is none.
std::int64_t column_axis(const Shape& shape);

}  // namespace kiln::lower
