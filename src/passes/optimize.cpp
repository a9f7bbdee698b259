#include "passes/optimize.h"

#include "passes/absorb_transposes.h"
#include "passes/bit_products.h"
#include "passes/channels_last.h"
#include "passes/common_subexpressions.h"
#include "passes/defer_softmax.h"
#include "passes/expand_composites.h"
#include "passes/fold_constants.h"
#include "passes/fold_scales.h"
#include "passes/hoist_products.h"
#include "passes/keep_channels.h"
#include "passes/narrow.h"
#include "passes/nest_concats.h"
#include "passes/simplify.h"
#include "passes/split_reductions.h"

namespace kiln {

std::vector<NamedPass> optimizing_passes() {
  return {
      {"expand_composites", passes::expand_composites},
      // Simplifying needs to see constants, and leaves more to fold by doing maps before their broadcasts.
      {"fold_constants", passes::fold_constants},
      {"simplify", passes::simplify},
      {"keep_channels", passes::keep_channels},
      {"fold_constants", passes::fold_constants},
      // The passes that follow count uses.
      {"common_subexpressions", passes::merge_common_subexpressions},
      {"hoist_products", passes::hoist_products},
      {"channels_last", passes::channels_last},
      // A factor would spoil weights of 1 and -1.
      {"bit_products", passes::use_bit_products},
      {"fold_scales", passes::fold_scales},
      {"defer_softmax", passes::defer_softmax},
      {"absorb_transposes", passes::absorb_transposes},
      {"narrow", passes::narrow},
      {"nest_concats", passes::nest_concats},
      {"split_reductions", passes::split_reductions},
      {"simplify", passes::simplify},
      {"fold_constants", passes::fold_constants},
      {"common_subexpressions", passes::merge_common_subexpressions},
  };
}

Graph optimize(const Graph& graph, const std::function<void(std::string_view stage, const Graph&)>& after_stage,
               const std::vector<NamedPass>& passes) {
  Graph result;
  const Graph* current = &graph;
  for (const auto& [name, run] : passes) {
    result = run(*current);
    current = &result;
    if (after_stage) after_stage(name, result);
  }
  return result;
}

}  // namespace kiln
