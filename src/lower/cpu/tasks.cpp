#include "lower/cpu/tasks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lower/access.h"

namespace kiln::lower {
namespace {

/// Long enough to hide the finding of a task, and short enough for threads to finish together.
constexpr double kTaskCycles = 8000;
/// The most rows that a shared kernel takes just so that no stage has a ragged tile.
constexpr std::int64_t kMostCommonRows = 24;

/// A panel that comes from beyond the second level of the cache is worth fetching for about this many rows.
constexpr double kStreamingRows = 48;

std::int64_t to_fill_task(double cycles) { return std::ceil(kTaskCycles / std::max(cycles, 1.0)); }

/// The rows whose operand stays in the last level of the cache, if it is the panels that are better kept.
std::optional<double> rows_in_block(const Schedule& schedule, const Target& target) {
  const Space& space = schedule.formula.space;
  double row_operand_bytes = 1;
  double modest_bytes = 0;
  for (const Term* term : schedule.formula.terms_under(schedule.formula.summands)) {
    if (!term->access || !mentions(term->access->offset, space.row())) continue;
    const Dim bytes = product(term->access->value.shape()) * size_of(term->dtype);
    row_operand_bytes += typical(bytes) / typical(space.groups * space.layers);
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
  Tiling tiling{.band = down * schedule.height, .by_layers = !schedule.formula.factor};

  // Spans of about one size, so that no thread is left with the short ones.
  const std::int64_t panels = most_tiles(space.columns, schedule.width());
  if (space.columns.is_constant()) across = (panels - 1) / std::max<std::int64_t>(panels / across, 1) + 1;
  if (across >= panels) return tiling;
  tiling.span = across * schedule.width();

  const std::optional<double> block = schedule.panel ? rows_in_block(schedule, target) : std::nullopt;
  if (block) tiling.bands_in_block = std::max<std::int64_t>(*block / tiling.band.value(), 2);
  return tiling;
}

/// Whether the panels outgrow the cache, or could in some run.
bool may_stream(const std::vector<Schedule>& schedules, const Target& target) {
  return panel_operand_bytes(schedules) > target.level2_bytes / 2.0 ||
         std::ranges::any_of(schedules, [](const Schedule& schedule) {
           return schedule.panel && !schedule.formula.space.columns.is_constant();
         });
}

Tiling tile_several(const std::vector<Schedule>& schedules, const Target& target) {
  std::int64_t common = 1;
  std::int64_t highest = 1;
  double cycles = 0;
  double row_bytes = 0;
  for (const Schedule& schedule : schedules) {
    common = std::lcm(common, schedule.height);
    highest = std::max<std::int64_t>(highest, schedule.height);
    cycles += schedule.cycles;
    const Formula& formula = schedule.formula;
    if (&schedule != &schedules.back())
      row_bytes = std::max(row_bytes, typical(formula.space.row_size()) * size_of(formula.written.value.dtype()));
  }
  const Space& space = schedules[0].formula.space;
  const std::int64_t unit = common <= kMostCommonRows ? common : highest;
  std::int64_t units = to_fill_task(unit * cycles / typical(space.groups * space.rows));
  if (may_stream(schedules, target)) {
    const double rows = std::clamp(target.level2_bytes / 4.0 / row_bytes, kStreamingRows / 4, kStreamingRows);
    units = std::max<std::int64_t>(units, std::lround(rows / unit));
    // Bands of about one size, since each fetches all the panels.
    if (space.rows.is_constant()) units = (most_tiles(space.rows, unit) - 1) / most_tiles(space.rows, units * unit) + 1;
  }
  return {.band = unit * units};
}

/// The `index`th piece of `size`, out of `extent`.
Range piece(Frame& frame, const Dim& index, const Dim& size, const Dim& extent) {
  const Dim first = index * size;
  return {first, frame.simplified(max(min(extent - first, size), 0))};
}

/// The counts of what makes up the tasks, from the outermost in.
struct Tasks {
  Dim groups;
  Dim layers;
  Dim blocks;
  Dim spans;
  Dim bands;  // in a block
};

Tasks tasks_of(const Space& space, const Tiling& tiling) {
  const Dim bands = tiling.band == space.rows ? 1 : ceil_div(space.rows, tiling.band);
  const Dim blocks = ceil_div(bands, tiling.bands_in_block);
  return {space.groups, tiling.by_layers ? space.layers : 1, blocks,
          tiling.span ? ceil_div(space.columns, *tiling.span) : 1,
          tiling.bands_in_block == 1 ? 1 : ceil_div(bands, blocks)};
}

}  // namespace

Tiling choose_tiling(const std::vector<Schedule>& schedules, const Target& target) {
  return schedules.size() == 1 ? tile_one(schedules[0], target) : tile_several(schedules, target);
}

Dim count_tasks(const Space& space, const Tiling& tiling) {
  const auto [groups, layers, blocks, spans, bands] = tasks_of(space, tiling);
  return groups * layers * blocks * spans * bands;
}

Share find_share(Frame& frame, const Space& space, const Tiling& tiling, Dim task) {
  Tasks tasks = tasks_of(space, tiling);
  const auto take = [&](Dim& count) {
    count = frame.simplified(count);
    const Dim index = count == 1 ? 0 : frame.builder.variable(frame.builder.value(mod(task, count)), count);
    task = frame.simplified(floor_div(task, count));
    return index;
  };
  const Dim band = take(tasks.bands);
  const Dim span = take(tasks.spans);
  const Dim block = take(tasks.blocks);
  const Dim layer = take(tasks.layers);

  Share share{.group = space.groups == 1 ? 0 : task,
              .rows = piece(frame, frame.simplified(block * tasks.bands + band), tiling.band, space.rows),
              .columns = tiling.span ? piece(frame, span, *tiling.span, space.columns) : Range{0, space.columns},
              .layers = {layer, 1}};
  if (tiling.bands_in_block > 1) share.block = piece(frame, block, tasks.bands * tiling.band, space.rows);
  if (space.rows.is_constant()) {
    share.row_counts = {mod(space.rows, tiling.band).value()};
    if (provably_at_most(tiling.band, space.rows)) share.row_counts.push_back(tiling.band.value());
  }
  return share;
}

}  // namespace kiln::lower
