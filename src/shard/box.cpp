#include "shard/box.h"

#include <algorithm>

#include "ops/views.h"

namespace kiln::shard {

Box whole(const Shape& shape) {
  Box box;
  for (const Dim& extent : shape) box.push_back({0, extent});
  return box;
}

Shape extents_of(const Box& box) {
  Shape shape;
  for (const Range& range : box) shape.push_back(range.extent());
  return shape;
}

double volume(const Box& box) {
  double elements = 1;
  for (const Range& range : box) elements *= range.end.constant_term() - range.start.constant_term();
  return elements;
}

bool is_empty(const Box& box) {
  return std::ranges::any_of(box, [](const Range& range) { return range.start == range.end; });
}

bool contains(const Box& outer, const Box& inner) {
  return is_empty(inner) || std::ranges::equal(outer, inner, [](const Range& a, const Range& b) {
           return a == b || (provably_at_most(a.start, b.start) && provably_at_most(b.end, a.end));
         });
}

Box intersection(const Box& a, const Box& b) {
  Box both = a;
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] == b[axis]) continue;
    const Dim start = max(a[axis].start, b[axis].start);
    both[axis] = {start, max(start, min(a[axis].end, b[axis].end))};
  }
  return both;
}

Box hull(const Box& a, const Box& b) {
  if (is_empty(a) || is_empty(b)) return is_empty(a) ? b : a;
  Box either = a;
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] != b[axis]) either[axis] = {min(a[axis].start, b[axis].start), max(a[axis].end, b[axis].end)};
  }
  return either;
}

Shape offsets_in(const Box& outer, const Box& inner) {
  Shape offsets;
  for (std::size_t axis = 0; axis < outer.size(); ++axis) offsets.push_back(inner[axis].start - outer[axis].start);
  return offsets;
}

Value crop(Value x, const Box& held, const Box& wanted) {
  return ops::slice(x, offsets_in(held, wanted), Ints(x.rank(), 1), extents_of(wanted));
}

}  // namespace kiln::shard
