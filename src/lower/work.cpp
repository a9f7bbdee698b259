#include "lower/work.h"

#include "lower/access.h"

namespace kiln::lower {

void Work::add(const Plan& plan, const Formula& formula, const std::set<BufferId>& local) {
  std::set<Value> seen;
  const auto touch = [&](const Access& access, const Dim& times) {
    if (local.contains(access.buffer)) return;
    const Dim all = product(access.value.shape());
    Dim& bytes = plan.buffers[access.buffer].kind == Buffer::Kind::kWeight ? weight_bytes : other_bytes;
    bytes = bytes + (typical(times) < typical(all) ? times : all) * size_of(access.value.dtype());
  };
  const auto count = [&](const std::vector<int>& roots, const Dim& times) {
    for (const Term* term : formula.terms_under(roots)) {
      if (term->kind == Term::Kind::kApply) operations = operations + times;
      if (term->access && seen.insert(term->access->value).second) touch(*term->access, times);
    }
  };
  const Dim elements = formula.space.groups * formula.space.rows * formula.space.row_size();
  const Dim steps = floor_div(elements, formula.segments) * product(formula.reduced);
  count(formula.summands, steps);
  count({formula.result, formula.block_scale.value_or(formula.result)}, elements);
  touch(formula.written, elements);
  const Dim terms = formula.factor ? elements * formula.reduced[0] * std::ssize(formula.reduced) : steps;
  operations = operations + terms * std::ssize(formula.summands);
}

}  // namespace kiln::lower
