// The margin of a pad. What lies inside it is written by whichever stage computes that.
#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/kernel.h"

namespace kiln::lower {
namespace {

class HaloEmitter {
 public:
  HaloEmitter(loop::Builder& builder, const Node& pad, loop::Register base, loop::Register fill)
      : builder_(builder),
        inside_(pad.operands[0].shape()),
        before_(pad.attributes.dims("before")),
        after_(pad.attributes.dims("after")),
        strides_(dense_strides(pad.types[0].shape)),
        base_(base),
        fill_(fill) {}

  /// Fills the margins along `axis` and those after it, of the part that starts at `offset`.
  void emit(std::size_t axis, const Dim& offset) {
    const auto is_zero = [](const Dim& amount) { return amount == 0; };
    if (std::all_of(before_.begin() + axis, before_.end(), is_zero) &&
        std::all_of(after_.begin() + axis, after_.end(), is_zero)) {
      return;
    }
    const Dim& stride = strides_[axis];
    fill_run(offset, before_[axis] * stride);
    builder_.repeat(inside_[axis], [&](const Dim& i) { emit(axis + 1, offset + (before_[axis] + i) * stride); });
    fill_run(offset + (before_[axis] + inside_[axis]) * stride, after_[axis] * stride);
  }

 private:
  void fill_run(const Dim& offset, const Dim& count) {
    for_each_panel(builder_, {0, count}, count, fill_.type.lanes, 1, [&](const Panel& panel) {
      builder_.store(fill_, {base_, offset + panel.range.first}, panel.last_mask);
    });
  }

  loop::Builder& builder_;
  const Shape& inside_;
  const Shape& before_;
  const Shape& after_;
  const Shape strides_;
  const loop::Register base_;
  const loop::Register fill_;
};

}  // namespace

Kernel build_halo_kernel(const KernelContext& context, const Step& step) {
  const Node& pad = *step.node;
  const Shape& shape = pad.types[0].shape;
  Stage stage = step.stages[0];
  stage.destination.strides.clear();
  const Formula formula = make_formula(context.plan, stage, {1, 1, 1});

  // A task for each element of the first axis, unless that is padded too.
  const bool splits = !shape.empty() && shape[0] == pad.operands[0].dim(0);
  Kernel kernel{.tasks = splits ? shape[0] : 1, .strategy = "halo", .origins = pad.origins};
  kernel.work.other_bytes = (product(shape) - product(pad.operands[0].shape())) * size_of(pad.types[0].dtype);
  Frame frame(context.plan, context.weights);
  loop::Builder& builder = frame.builder;
  const loop::Register fill =
      Evaluator(frame, formula, 0, 1).evaluate({formula.result}, {Index(formula.variable_count)})[0];
  HaloEmitter halo(builder, pad, frame.origin_of(formula.written).base,
                   builder.splat(fill, lanes_for(formula, product(shape), context.target)));
  builder.for_each_task(
      kernel.tasks, [&](const Dim& task) { halo.emit(splits ? 1 : 0, splits ? task * dense_strides(shape)[0] : 0); });
  kernel.routine = builder.finish();
  kernel.arguments = frame.arguments();
  return kernel;
}

}  // namespace kiln::lower
