#include "lower/cpu/kernel.h"

#include "lower/cpu/scratch.h"
#include "lower/cpu/tasks.h"
#include "support/text.h"

namespace kiln::lower {
namespace {

class PartEmitter {
 public:
  PartEmitter(Frame& frame, Part part, const Target& target, Scratch& scratch, const std::set<BufferId>& local)
      : frame_(frame),
        part_(std::move(part)),
        space_(part_.schedules[0].formula.space),
        tiling_(part_.feeder ? Tiling{.band = space_.rows} : choose_tiling(part_.schedules, target)),
        ring_(part_.feeder ? make_ring(frame, *part_.feeder, part_.schedules[0], scratch) : loop::Register()),
        bands_(place_bands(part_.schedules, local, min(tiling_.band, space_.rows), scratch)) {}

  Dim tasks() const { return count_tasks(space_, tiling_); }

  void emit(const Dim& task) {
    Share share = find_share(frame_, space_, tiling_, task);
    if (part_.feeder) feed(frame_, *part_.feeder, ring_, share.group);
    for (const auto& [buffer, band] : bands_) frame_.relocate(buffer, {band.address, -share.rows.first * band.pitch});
    for (const Schedule& schedule : part_.schedules) {
      if (!tiling_.span) share.columns = {0, schedule.formula.space.columns};
      if (!tiling_.by_layers) share.layers = {0, schedule.formula.space.layers};
      schedule.emit(frame_, schedule, share);
    }
  }

 private:
  Frame& frame_;
  Part part_;
  const Space space_;
  const Tiling tiling_;
  const loop::Register ring_;
  const std::map<BufferId, Band> bands_;
};

/// Gives the strategies of the part, in order.
std::string describe(const Part& part, const KernelContext& context, const std::set<BufferId>& local, Kernel& kernel) {
  std::vector<std::string_view> strategies;
  const auto add = [&](const Schedule& schedule) {
    strategies.push_back(schedule.strategy);
    confirm_decisions(context.target, schedule);
    kernel.work.add(context.plan, schedule.formula, local);
    kernel.origins.insert(schedule.formula.origins.begin(), schedule.formula.origins.end());
  };
  if (part.feeder) add(part.feeder->schedule);
  for (const Schedule& schedule : part.schedules) add(schedule);
  return join(strategies, " + ");
}

}  // namespace

Kernel build_kernel(const KernelContext& context, const std::vector<Part>& parts, const std::set<BufferId>& local) {
  Kernel kernel;
  Frame frame(context.plan, context.weights);
  loop::Builder& builder = frame.builder;
  Scratch scratch(builder, context.guard_pages);
  std::vector<PartEmitter> emitters;
  std::vector<std::string> strategies;
  for (const Part& part : parts) {
    kernel.tasks = kernel.tasks + emitters.emplace_back(frame, part, context.target, scratch, local).tasks();
    strategies.push_back(describe(part, context, local, kernel));
  }

  builder.for_each_task(kernel.tasks, [&](const Dim& task) {
    if (parts.size() == 1) return emitters[0].emit(task);
    Dim first;
    for (PartEmitter& emitter : emitters) {
      const Dim own = task - first;
      const loop::Register is_own =
          builder.apply(Function::kLess, {builder.integer(0), builder.value(min(own + 1, emitter.tasks() - own))});
      builder.branch(is_own, [&] { emitter.emit(builder.variable(builder.value(own), emitter.tasks())); });
      first = first + emitter.tasks();
    }
  });
  kernel.scratch_bytes = scratch.finish();
  kernel.strategy = join(strategies, " | ");
  kernel.routine = builder.finish();
  kernel.arguments = frame.arguments();
  return kernel;
}

}  // namespace kiln::lower
