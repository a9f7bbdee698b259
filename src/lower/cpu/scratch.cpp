#include "lower/cpu/scratch.h"

#include <algorithm>

#include "lower/pitch.h"
#include "support/error.h"

namespace kiln::lower {
namespace {

/// The band that the stage at `position` may overwrite: it reads each element just where it writes, and is the last to.
const Band* band_to_overwrite(const std::vector<Schedule>& schedules, std::size_t position,
                              const std::map<BufferId, Band>& bands) {
  const Formula& formula = schedules[position].formula;
  if (!formula.summands.empty()) return nullptr;
  const auto position_of = [](const Access& access) { return flatten(access.index, access.value.shape()); };
  const auto survives = [&](const Term& term, BufferId buffer, bool later) {
    return term.access && term.access->buffer == buffer &&
           (later || term.dtype != formula.written.value.dtype() ||
            position_of(*term.access) != position_of(formula.written));
  };
  for (const Term& term : formula.terms) {
    if (!term.access || !bands.contains(term.access->buffer)) continue;
    if (product(term.access->value.shape()) != product(formula.written.value.shape())) continue;
    bool needed = false;
    for (std::size_t i = position; i < schedules.size(); ++i) {
      needed |= std::ranges::any_of(schedules[i].formula.terms, [&](const Term& other) {
        return survives(other, term.access->buffer, i > position);
      });
    }
    if (!needed) return &bands.at(term.access->buffer);
  }
  return nullptr;
}

}  // namespace

loop::Register Scratch::take(const Dim& bytes) {
  if (guard_pages_) return allocated_.emplace_back(builder_.call(loop::Service::kAllocate, {builder_.value(bytes)}));
  const loop::Register address = builder_.apply(Function::kAdd, {builder_.scratch(), builder_.value(bytes_)});
  bytes_ = bytes_ + ceil_div(bytes, kCacheLine) * kCacheLine;
  return address;
}

loop::Register Scratch::take_remembered(const Dim& bytes) {
  if (bytes_ != 0) bug("only the first word of the scratch is cleared for each launch");
  const loop::Register address = take(bytes);
  if (guard_pages_) builder_.store(builder_.integer(0), {address, 0});
  return address;
}

Dim Scratch::finish() {
  for (const loop::Register address : allocated_) builder_.call(loop::Service::kRelease, {address});
  return bytes_;
}

std::map<BufferId, Band> place_bands(std::vector<Schedule>& schedules, const std::set<BufferId>& local, const Dim& rows,
                                     Scratch& scratch) {
  std::map<BufferId, Band> bands;
  for (std::size_t i = 0; i < schedules.size(); ++i) {
    const Access written = schedules[i].formula.written;
    if (!local.contains(written.buffer)) continue;
    const Dim size = schedules[i].formula.space.row_size();
    const Dim pitch = pitch_of(size, written.value.dtype());
    const Band* reused = band_to_overwrite(schedules, i, bands);
    bands[written.buffer] = reused ? *reused : Band{scratch.take(rows * pitch * size_of(written.value.dtype())), pitch};
    for (Schedule& schedule : schedules) {
      const Space& space = schedule.formula.space;
      schedule.formula.move(written.buffer, [&](const Access& access) {
        return flatten(access.index, access.value.shape()) - space.flat_row() * size + space.row() * pitch;
      });
    }
  }
  return bands;
}

}  // namespace kiln::lower
