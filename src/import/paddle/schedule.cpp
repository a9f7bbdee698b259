#include "import/paddle/schedule.h"

#include <algorithm>

namespace kiln::paddle {

Schedule schedule(const Block& block, const Names& results, const std::set<std::string>& cut) {
  Schedule plan{.needs = {results.begin(), results.end()}};
  for (auto operation = block.operations.rbegin(); operation != block.operations.rend(); ++operation) {
    std::vector<bool> wanted;
    for (const std::string& name : operation->outputs) {
      wanted.push_back(!name.empty() && !cut.contains(name) && plan.needs.erase(name) > 0);
    }
    if (std::count(wanted.begin(), wanted.end(), true) == 0) continue;
    plan.entries.push_back({&*operation, wanted});
    plan.needs.insert(operation->inputs.begin(), operation->inputs.end());
    for (const Block& inner : operation->blocks) {
      std::set<std::string> needs = schedule(inner, inner.results).needs;
      for (const std::string& parameter : inner.parameters) needs.erase(parameter);
      plan.needs.merge(needs);
    }
  }
  std::ranges::reverse(plan.entries);
  return plan;
}

}  // namespace kiln::paddle
