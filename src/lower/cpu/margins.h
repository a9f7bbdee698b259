// The stores that fill the margins of a pad.
#pragma once

#include "ir/graph.h"
#include "loop/builder.h"

namespace kiln::lower {

class Margins {
 public:
  /// `fill` is a vector.
  Margins(loop::Builder& builder, const Node& pad, loop::Register base, loop::Register fill);

  /// Fills the margins along `axis` and those after it, of the part that starts at `offset`.
  void fill_from(std::size_t axis, const Dim& offset);
  void fill_run(const Dim& offset, const Dim& count);

 private:
  bool has_any_from(std::size_t axis) const;

  loop::Builder& builder_;
  const Shape& inside_;
  const Shape& before_;
  const Shape& after_;
  const Shape strides_;
  const loop::Register base_;
  const loop::Register fill_;
};

}  // namespace kiln::lower
