#include "import/tensorflow/branches.h"

#include "import/control_flow.h"
#include "import/tensorflow/slot.h"
#include "ops/map.h"
#include "ops/operands.h"
#include "support/error.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

class Branches {
 public:
  Branches(Value selector, const Side& side) : selector_(selector), side_(side) {}

  Operands run(Draft& draft, std::size_t sides) {
    const Items items = bisect(draft, 0, sides);
    std::span<const Item> rest = items;
    Operands results;
    for (const Slot& slot : *slots_) results.push_back(slot.unpack(rest));
    return results;
  }

 private:
  Items bisect(Draft& draft, std::size_t first, std::size_t end) {
    if (first + 1 == end) return take(draft, first);
    const std::size_t middle = (first + end) / 2;
    const Value selector = draft.local(selector_);
    const Value is_later =
        selector.dtype() == DType::kBool ? selector : less_equal(scalar_like(selector, middle), selector);
    return choose(
        draft, is_later, [&](Draft& inner) { return bisect(inner, middle, end); },
        [&](Draft& inner) { return bisect(inner, first, middle); });
  }

  Items take(Draft& region, std::size_t side) {
    const Operands results = side_(region, side);
    if (!slots_) slots_.emplace(results.size());
    if (slots_->size() != results.size())
      fail("its branches have ", slots_->size(), " and ", results.size(), " outputs");
    bool revised = false;
    for (std::size_t i = 0; i < results.size(); ++i) revised |= (*slots_)[i].admit(results[i], &region);
    if (revised) throw Revised();
    Items items;
    for (std::size_t i = 0; i < results.size(); ++i) {
      if ((*slots_)[i].travels()) items.push_back((*slots_)[i].pack(region, results[i]));
    }
    return items;
  }

  Value selector_;
  const Side& side_;
  std::optional<std::vector<Slot>> slots_;
};

}  // namespace

Operands run_branches(Draft& draft, Value selector, std::size_t sides, const Side& side) {
  if (sides == 0) fail("it has no branches");
  selector = as_scalar(selector);
  if (selector.dtype() != DType::kBool) {
    selector = where(less(selector, scalar_like(selector, 0)), scalar_like(selector, sides), selector);
  }
  // Each revision makes a slot more general, so there is an end to them.
  for (Branches branches(selector, side);;) {
    try {
      return branches.run(draft, sides);
    } catch (const Revised&) {
      continue;
    }
  }
}

}  // namespace kiln::tensorflow
