#include "lower/in_place.h"

#include <algorithm>

#include "lower/formula.h"

namespace kiln::lower {
namespace {

void replace_buffer(Plan& plan, BufferId from, BufferId to) {
  const auto replace = [&](Place& place) { place.buffer = place.buffer == from ? to : place.buffer; };
  for (auto& [value, place] : plan.places) replace(place);
  for (Step& step : plan.steps) {
    for (Stage& stage : step.stages) {
      replace(stage.destination);
      if (stage.source) replace(*stage.source);
    }
  }
}

/// Whether the temporary `result` may live in `input`: that is overwritten in the end, and no other input is by it.
bool may_live_in(const Plan& plan, BufferId result, BufferId input) {
  bool overwritten = false;
  for (const Step& step : plan.steps) {
    if (step.stages.empty() || !step.stages[0].source) continue;
    const Stage& copy = step.stages[0];
    if (copy.source->buffer == result && copy.destination.buffer != input) return false;
    overwritten = overwritten || copy.destination.buffer == input;
  }
  return overwritten && plan.buffers[result].kind == Buffer::Kind::kTemporary;
}

/// Gives the scatter at `update` and its table one buffer, if that is safe.
bool merge_with_table(Plan& plan, std::size_t update) {
  const Stage& stage = plan.steps[update].stages[0];
  const Value table = stage.scatter->operands[0];
  const auto place = plan.places.find(table);
  if (place == plan.places.end() || !plan.is_whole(place->second, table)) return false;
  const BufferId old = place->second.buffer;
  const BufferId result = stage.destination.buffer;
  if (std::any_of(plan.steps.begin() + update, plan.steps.end(),
                  [&](const Step& step) { return plan.reads(step).contains(old); })) {
    return false;
  }
  if (plan.buffers[old].kind == Buffer::Kind::kTemporary) {
    replace_buffer(plan, old, result);
  } else if (may_live_in(plan, result, old)) {
    replace_buffer(plan, result, old);
  } else {
    return false;
  }
  return true;
}

/// Whether `step` stores all of its buffer, and reads of `input` only the element that it is about to store.
bool maps_elements(const Plan& plan, const Step& step, BufferId input) {
  const Stage& stage = step.stages[0];
  if (step.kind != Step::Kind::kKernel || stage.scatter || stage.scan || !plan.is_whole(stage.destination, stage.root))
    return false;
  const Formula formula = make_formula(plan, stage, {1, 1, product(domain_of(stage))});
  return std::ranges::all_of(formula.terms, [&](const Term& term) {
    return !term.access || term.access->buffer != input || term.access->offset == formula.written.offset;
  });
}

/// Gives `result` the memory of the `input` that it is copied over in the end. If its first writer comes before a
/// reader of the input, it waits for that.
void write_over(Plan& plan, BufferId result, BufferId input) {
  std::vector<Step>& steps = plan.steps;
  const auto writer = std::ranges::find_if(steps, [&](const Step& step) { return plan.writes(step).contains(result); });
  const auto reads_input = [&](const Step& step) { return plan.reads(step).contains(input); };
  if (writer == steps.end() || writer->stages.empty()) return;
  if (reads_input(*writer) && !maps_elements(plan, *writer, input)) return;

  const auto after_readers = std::find_if(steps.rbegin(), std::reverse_iterator(writer + 1), reads_input).base();
  const std::set<BufferId> needed = plan.reads(*writer);
  if (std::any_of(writer + 1, after_readers, [&](const Step& passed) {
        return plan.touches(passed).contains(result) || intersect(plan.writes(passed), needed);
      })) {
    return;
  }
  std::rotate(writer, writer + 1, after_readers);
  replace_buffer(plan, result, input);
}

}  // namespace

void update_in_place(Plan& plan, const std::set<BufferId>& guarded) {
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const bool scatters = !plan.steps[i].stages.empty() && plan.steps[i].stages[0].scatter;
    // The step before a scatter is the copy of its table.
    if (scatters && merge_with_table(plan, i)) plan.steps.erase(plan.steps.begin() + --i);
  }
  // By position, since the copies are the last steps and stay there.
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    if (plan.steps[i].stages.empty() || !plan.steps[i].stages[0].source) continue;
    const BufferId result = plan.steps[i].stages[0].source->buffer;
    const BufferId input = plan.steps[i].stages[0].destination.buffer;
    if (!guarded.contains(input) && may_live_in(plan, result, input)) write_over(plan, result, input);
  }
  std::erase_if(plan.steps, [](const Step& step) {
    return !step.stages.empty() && step.stages[0].source &&
           step.stages[0].source->buffer == step.stages[0].destination.buffer;
  });
}

}  // namespace kiln::lower
