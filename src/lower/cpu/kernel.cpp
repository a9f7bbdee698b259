// How work is cut into tasks does not depend on the number of threads, and no two tasks share a sum. So neither does a
// result.
#include "lower/cpu/kernel.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lower/access.h"
#include "support/text.h"

namespace kiln::lower {
namespace {

/// Long enough to hide the finding of a task, and short enough for threads to finish together.
constexpr double kTaskCycles = 8000;
/// The most rows that a shared kernel takes just so that no stage has a ragged tile.
constexpr std::int64_t kMostCommonRows = 24;

/// A task takes a band of rows of one group, and a span of columns. The bands of a block go through one span after
/// another; so a block of one band keeps its rows in the cache, and a large one its panel.
struct Tiling {
  Dim band;
  std::optional<std::int64_t> span;  // all columns, if absent
  std::int64_t bands_in_block = 1;   // at most
};

std::int64_t to_fill_task(double cycles) { return std::ceil(kTaskCycles / std::max(cycles, 1.0)); }

/// The rows whose operand stays in the last level of the cache, if it is the panels that are better kept.
std::optional<double> rows_in_block(const Schedule& schedule, const Target& target) {
  const Space& space = schedule.formula.space;
  double row_operand_bytes = 1;
  double modest_bytes = 0;
  for (const Term* term : schedule.formula.terms_under(schedule.formula.summands)) {
    if (!term->access || !mentions(term->access->offset, space.row())) continue;
    const Dim bytes = product(term->access->value.shape()) * size_of(term->dtype);
    row_operand_bytes += typical(bytes) / typical(space.groups);
    modest_bytes += modest(bytes) / modest(space.groups);
  }
  if (schedule.panel_operand_bytes() <= std::min(target.level2_bytes / 4.0, modest_bytes)) return std::nullopt;
  return 4.0 * target.level2_bytes / (row_operand_bytes / typical(space.rows));
}

/// The most tiles of `size` that an axis can have.
std::int64_t most_tiles(const Dim& extent, std::int64_t size) { return (range_of(extent).upper - 1) / size + 1; }

/// How many tiles a task takes down the rows, and how many across the columns. It goes first the way its loops do.
std::pair<std::int64_t, std::int64_t> tiles_in_task(const Schedule& schedule) {
  const Space& space = schedule.formula.space;
  const std::int64_t tiles = to_fill_task(schedule.tile_cycles);
  if (schedule.panel) {
    const std::int64_t down = std::min(tiles, most_tiles(space.rows, schedule.height));
    return {down, (tiles + down - 1) / down};
  }
  const std::int64_t in_row = std::ceil(typical(space.columns) / schedule.width());
  return {(tiles + in_row - 1) / in_row, tiles};
}

Tiling tile_one(const Schedule& schedule, const Target& target) {
  const Space& space = schedule.formula.space;
  if (schedule.serial) return {.band = space.rows};
  auto [down, across] = tiles_in_task(schedule);
  Tiling tiling{.band = down * schedule.height};

  // Spans of about one size, so that no thread is left with the short ones.
  const std::int64_t panels = most_tiles(space.columns, schedule.width());
  if (space.columns.is_constant()) across = (panels - 1) / std::max<std::int64_t>(panels / across, 1) + 1;
  if (across >= panels) return tiling;
  tiling.span = across * schedule.width();

  const std::optional<double> block = schedule.panel ? rows_in_block(schedule, target) : std::nullopt;
  if (block) tiling.bands_in_block = std::max<std::int64_t>(*block / tiling.band.value(), 2);
  return tiling;
}

Tiling tile_several(const std::vector<Schedule>& schedules) {
  std::int64_t common = 1;
  std::int64_t highest = 1;
  double cycles = 0;
  for (const Schedule& schedule : schedules) {
    common = std::lcm(common, schedule.height);
    highest = std::max<std::int64_t>(highest, schedule.height);
    cycles += schedule.cycles;
  }
  const Space& space = schedules[0].formula.space;
  const std::int64_t unit = common <= kMostCommonRows ? common : highest;
  return {.band = unit * to_fill_task(unit * cycles / typical(space.groups * space.rows))};
}

/// The counts of what makes up the tasks, from the outermost in.
struct Tasks {
  Dim groups;
  Dim blocks;
  Dim spans;
  Dim bands;  // in a block

  Dim total() const { return groups * blocks * spans * bands; }
};

Tasks count_tasks(const Space& space, const Tiling& tiling) {
  const Dim bands = tiling.band == space.rows ? 1 : ceil_div(space.rows, tiling.band);
  const Dim blocks = ceil_div(bands, tiling.bands_in_block);
  return {space.groups, blocks, tiling.span ? ceil_div(space.columns, *tiling.span) : 1,
          tiling.bands_in_block == 1 ? 1 : ceil_div(bands, blocks)};
}

/// The `index`th piece of `size`, out of `extent`.
Range piece(Frame& frame, const Dim& index, const Dim& size, const Dim& extent) {
  const Dim first = index * size;
  return {first, frame.simplified(max(min(extent - first, size), 0))};
}

Share find_share(Frame& frame, const Space& space, const Tiling& tiling, Tasks tasks, Dim task) {
  const auto take = [&](Dim& count) {
    count = frame.simplified(count);
    const Dim index = count == 1 ? 0 : frame.builder.variable(frame.builder.value(mod(task, count)), count);
    task = frame.simplified(floor_div(task, count));
    return index;
  };
  const Dim band = take(tasks.bands);
  const Dim span = take(tasks.spans);
  const Dim block = take(tasks.blocks);

  Share share{.group = space.groups == 1 ? 0 : task,
              .rows = piece(frame, frame.simplified(block * tasks.bands + band), tiling.band, space.rows),
              .columns = tiling.span ? piece(frame, span, *tiling.span, space.columns) : Range{0, space.columns}};
  if (tiling.bands_in_block > 1) share.block = piece(frame, block, tasks.bands * tiling.band, space.rows);
  if (space.rows.is_constant()) {
    share.row_counts = {mod(space.rows, tiling.band).value()};
    if (provably_at_most(tiling.band, space.rows)) share.row_counts.push_back(tiling.band.value());
  }
  return share;
}

}  // namespace

Kernel build_kernel(const KernelContext& context, const std::vector<Schedule>& schedules,
                    const std::set<BufferId>& local) {
  const Space& space = schedules[0].formula.space;
  const Tiling tiling = schedules.size() == 1 ? tile_one(schedules[0], context.target) : tile_several(schedules);
  const Tasks tasks = count_tasks(space, tiling);
  Kernel kernel{.tasks = tasks.total()};
  Frame frame(context.plan, context.weights);
  loop::Builder& builder = frame.builder;

  std::map<BufferId, loop::Register> scratch;
  for (const Schedule& schedule : schedules) {
    const Access& written = schedule.formula.written;
    if (!local.contains(written.buffer)) continue;
    const Dim bytes = min(tiling.band, space.rows) * schedule.formula.space.columns * size_of(written.value.dtype());
    scratch[written.buffer] =
        context.guard_pages ? builder.call(loop::Service::kAllocate, {builder.value(bytes)})
                            : builder.apply(Function::kAdd, {builder.scratch(), builder.value(kernel.scratch_bytes)});
    kernel.scratch_bytes = kernel.scratch_bytes + ceil_div(bytes, kCacheLine) * kCacheLine;
  }

  builder.for_each_task(kernel.tasks, [&](const Dim& task) {
    Share share = find_share(frame, space, tiling, tasks, task);
    for (const Schedule& schedule : schedules) {
      const Formula& formula = schedule.formula;
      if (const auto found = scratch.find(formula.written.buffer); found != scratch.end()) {
        frame.relocate(found->first,
                       {found->second, -(share.group * space.rows + share.rows.first) * formula.space.columns});
      }
      if (!tiling.span) share.columns = {0, formula.space.columns};
      schedule.emit(frame, schedule, share);
    }
  });
  for (const auto& [buffer, address] : scratch) {
    if (context.guard_pages) builder.call(loop::Service::kRelease, {address});
  }

  std::vector<std::string_view> strategies;
  for (const Schedule& schedule : schedules) {
    strategies.push_back(schedule.strategy);
    kernel.work.add(context.plan, schedule.formula, local);
    kernel.origins.insert(schedule.formula.origins.begin(), schedule.formula.origins.end());
  }
  kernel.strategy = join(strategies, " + ");
  kernel.routine = builder.finish();
  kernel.arguments = frame.arguments();
  return kernel;
}

}  // namespace kiln::lower
