// The margin of a pad. What lies inside it is written by whichever stage computes that.
#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/kernel.h"
#include "lower/cpu/margins.h"

namespace kiln::lower {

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
  Margins margins(builder, pad, frame.origin_of(formula.written).base,
                  builder.splat(fill, lanes_for(formula, product(shape), context.target)));
  builder.for_each_task(kernel.tasks, [&](const Dim& task) {
    margins.fill_from(splits ? 1 : 0, splits ? task * dense_strides(shape)[0] : 0);
  });
  kernel.routine = builder.finish();
  kernel.arguments = frame.arguments();
  return kernel;
}

}  // namespace kiln::lower
