// A row of the stage for each index. They are sorted by the place that they name, and the thread at the first of a
// place goes through all of its rows.
#include "lower/gpu/element.h"
#include "lower/gpu/kernels.h"
#include "lower/gpu/sorting.h"

namespace kiln::lower::gpu {
namespace {

using enum Function;

/// So few are not worth sorting: a thread goes through them all.
constexpr std::int64_t kFewRows = 32;

void update_place(const Entries& entries, const Formula& formula, const Dim& first, const Dim& column) {
  Frame& frame = entries.frame;
  loop::Builder& builder = frame.builder;
  const Dim& rows = formula.space.rows;
  const Register place = entries.key(first);
  const auto is_same = [&](const Dim& other) { return builder.apply(kEqual, {entries.key(other), place}); };
  const loop::Cell next = builder.cell(builder.value(first));
  const loop::Cell again =
      builder.cell(builder.apply(kNot, {frame.both(frame.less(0, first), is_same(max(first - 1, 0)))}));
  builder.repeat_while(again, [&] {
    const Dim entry = builder.variable(builder.read(next), rows);
    Evaluation(frame, formula, {0, builder.variable(entries.origin(entry), rows), column}).finish();
    builder.write(next, builder.value(entry + 1));
    builder.write(again, frame.both(frame.less(entry + 1, rows), is_same(min(entry + 1, rows - 1))));
  });
}

}  // namespace

void launch_scatter(const Site& site, const Stage& stage) {
  const Shape shape = domain_of(stage);
  const auto slice = shape.begin() + stage.scatter->operands[2].rank();
  const Formula formula =
      make_formula(site.plan, stage, {1, product({shape.begin(), slice}), product({slice, shape.end()})});
  const Space& space = formula.space;
  const Launch description{"scatter", formula.origins};
  if (provably_at_most(space.rows, kFewRows)) {
    return launch_for_each(site, space.columns, description, [&](Frame& frame, const Dim& column) {
      frame.builder.repeat(space.rows, [&](const Dim& row) { Evaluation(frame, formula, {0, row, column}).finish(); });
    });
  }
  const Register sorted = launch_sort(site, 1, space.rows, formula.origins, [&](Frame& frame, const Dim& row) {
    return frame.builder.apply(kBitcast, {frame.builder.value(Evaluation(frame, formula, {0, row}).destination())},
                               DType::kUint64);
  });
  launch_for_each(site, space.rows * space.columns, description, [&](Frame& frame, const Dim& element) {
    update_place({frame, sorted}, formula, frame.within(floor_div(element, space.columns), space.rows),
                 frame.within(mod(element, space.columns), space.columns));
  });
  site.release(sorted);
}

}  // namespace kiln::lower::gpu
