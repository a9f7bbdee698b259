#include "lower/cpu/margins.h"

#include "lower/cpu/loops.h"

namespace kiln::lower {

Margins::Margins(loop::Builder& builder, const Node& pad, loop::Register base, loop::Register fill)
    : builder_(builder),
      inside_(pad.operands[0].shape()),
      before_(pad.attributes.dims("before")),
      after_(pad.attributes.dims("after")),
      strides_(dense_strides(pad.types[0].shape)),
      base_(base),
      fill_(fill) {}

void Margins::fill_from(std::size_t axis, const Dim& offset) {
  if (!has_any_from(axis)) return;
  const Dim& stride = strides_[axis];
  fill_run(offset, before_[axis] * stride);
  if (has_any_from(axis + 1)) {
    builder_.repeat(inside_[axis], [&](const Dim& i) { fill_from(axis + 1, offset + (before_[axis] + i) * stride); });
  }
  fill_run(offset + (before_[axis] + inside_[axis]) * stride, after_[axis] * stride);
}

void Margins::fill_run(const Dim& offset, const Dim& count) {
  for_each_panel(builder_, {0, count}, count, fill_.type.lanes, 1, [&](const Panel& panel) {
    builder_.store(fill_, {base_, offset + panel.range.first}, panel.last_mask);
  });
}

bool Margins::has_any_from(std::size_t axis) const {
  return axis < before_.size() && (before_[axis] != 0 || after_[axis] != 0 || has_any_from(axis + 1));
}

}  // namespace kiln::lower
