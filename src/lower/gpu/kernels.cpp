#include "lower/gpu/kernels.h"

#include <algorithm>

#include "lower/gpu/fusion.h"
#include "support/text.h"

namespace kiln::lower::gpu {
namespace {

/// Bands that do not fit in shared memory are in global memory. Only this many groups then run, and each takes several
/// tasks.
constexpr std::int64_t kGroupsWithScratch = 512;

Launch describe(const std::vector<Schedule>& schedules) {
  Launch launch;
  std::vector<std::string_view> strategies;
  for (const Schedule& schedule : schedules) {
    strategies.push_back(schedule.strategy);
    launch.origins.insert(schedule.formula.origins.begin(), schedule.formula.origins.end());
  }
  launch.strategy = join(strategies, " + ");
  return launch;
}

void launch_alone(const Site& site, const Schedule& schedule) {
  const Space& space = schedule.formula.space;
  const Shape tasks{space.groups, ceil_div(space.rows, schedule.rows), ceil_div(space.columns, schedule.columns)};
  Frame frame(site, product(tasks));
  Index task = unflatten(frame.group, tasks);
  for (std::size_t i = 0; i < task.size(); ++i) task[i] = frame.within(task[i], tasks[i]);
  schedule.emit(frame, schedule,
                {task[0], task[1] * schedule.rows, schedule.rows, task[2] * schedule.columns, schedule.columns,
                 frame.builder.shared(schedule.shared_bytes)});
  frame.launch(describe({schedule}));
}

/// A task takes a band of rows through all the stages.
class BandedKernel {
 public:
  BandedKernel(const Site& site, std::vector<Schedule> schedules, const std::set<BufferId>& local)
      : site_(site), schedules_(std::move(schedules)), space_(schedules_[0].formula.space) {
    std::int64_t team = 1;
    for (const Schedule& schedule : schedules_) {
      team = std::max(team, schedule.team);
      rows_ = std::max(rows_, schedule.rows);
      work_bytes_ = std::max(work_bytes_, schedule.shared_bytes);
    }
    if (rows_ == 1) rows_ = kGroupSize / team;
    for (const Schedule& schedule : schedules_) {
      if (local.contains(schedule.formula.written.buffer)) add_band(schedule.formula);
    }
  }

  void launch() {
    const bool fits = provably_at_most(band_bytes_ + work_bytes_, abi::kSharedBytes);
    const Dim tasks = space_.groups * ceil_div(space_.rows, rows_);
    const Dim groups = fits ? tasks : min(tasks, kGroupsWithScratch);
    const Register scratch = fits ? Register() : site_.allocate(groups * band_bytes_);
    Frame frame(site_, groups);
    loop::Builder& builder = frame.builder;
    const Register work = builder.shared(work_bytes_);
    if (fits) {
      emit_task(frame, frame.group, work, builder.shared(range_of(band_bytes_).upper));
    } else {
      const Register own =
          builder.apply(Function::kAdd, {frame.address(scratch), builder.value(frame.group * band_bytes_)});
      builder.repeat(ceil_div(tasks - frame.group, kGroupsWithScratch), [&](const Dim& round) {
        emit_task(frame, frame.within(round * kGroupsWithScratch + frame.group, tasks), work, own);
        builder.barrier();
      });
    }
    frame.launch(describe(schedules_));
    if (scratch) site_.release(scratch);
  }

 private:
  struct Band {
    BufferId buffer;
    Dim start;
    Dim row_size;
  };

  /// Its offsets then count from the first row of the group.
  void add_band(const Formula& writer) {
    const Band& band = bands_.emplace_back(Band{writer.written.buffer, band_bytes_, writer.space.columns});
    band_bytes_ = band_bytes_ + ceil_div(rows_ * band.row_size * size_of(writer.written.value.dtype()), 8) * 8;
    for (Schedule& schedule : schedules_) {
      schedule.formula.move(band.buffer, [&](const Access& access) {
        return flatten(access.index, access.value.shape()) - space_.group() * space_.rows * band.row_size;
      });
    }
  }

  void emit_task(Frame& frame, const Dim& task, Register work, Register bands) const {
    const Dim per_group = ceil_div(space_.rows, rows_);
    Share share{frame.within(floor_div(task, per_group), space_.groups),
                frame.within(mod(task, per_group), per_group) * rows_, rows_};
    share.shared = work;
    for (const auto& [buffer, start, row_size] : bands_)
      frame.relocate(buffer, {frame.builder.apply(Function::kAdd, {bands, frame.builder.value(start)}),
                              -share.first_row * row_size});
    for (const Schedule& schedule : schedules_) {
      if (&schedule != schedules_.data()) frame.builder.barrier();
      share.columns = schedule.formula.space.columns;
      schedule.emit(frame, schedule, share);
    }
  }

  const Site& site_;
  std::vector<Schedule> schedules_;
  const Space space_;
  std::int64_t rows_ = 1;
  std::int64_t work_bytes_ = 0;
  std::vector<Band> bands_;
  Dim band_bytes_;
};

}  // namespace

void launch_stages(const Site& site, const std::vector<Stage>& stages, const std::set<BufferId>& local) {
  const Gpu& gpu = site.entry.target.gpu.value();
  if (stages[0].scatter) return launch_scatter(site, stages[0]);
  if (stages[0].scan) return launch_scan(site, stages[0]);
  if (stages.size() == 1) return launch_alone(site, choose_schedule({site.plan, stages[0], gpu}));
  BandedKernel(site, schedule_together(site.plan, stages, gpu).value(), local).launch();
}

void launch_halo(const Site& site, const Step& step) {
  const Node& pad = *step.node;
  const Shape& shape = pad.types[0].shape;
  Stage stage = step.stages[0];
  stage.destination.strides.clear();
  const Formula formula = make_formula(site.plan, stage, {1, 1, 1});
  launch_for_each(site, product(shape), {"halo", pad.origins}, [&](Frame& frame, const Dim& position) {
    const Index index = unflatten(position, shape);
    Register inside = frame.builder.integer(1, DType::kBool);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Dim& extent = pad.operands[0].dim(axis);
      const Dim within = index[axis] - pad.attributes.dims("before")[axis];
      if (extent != shape[axis])
        inside = frame.both(inside, frame.both(frame.less(-1, within), frame.less(within, extent)));
    }
    frame.builder.branch(frame.builder.apply(Function::kNot, {inside}), [&] {
      frame.builder.store(Evaluation(frame, formula, {}).value(formula.result),
                          {frame.origin_of(formula.written.buffer).base, position});
    });
  });
}

}  // namespace kiln::lower::gpu
