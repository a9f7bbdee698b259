#include "passes/optimize.h"

#include "passes/absorb_transposes.h"
#include "passes/channels_last.h"
#include "passes/common_subexpressions.h"
#include "passes/expand_composites.h"
#include "passes/fold_constants.h"
#include "passes/fold_scales.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"

namespace kiln {

Graph optimize(const Graph& graph, const std::function<void(std::string_view stage, const Graph&)>& after_stage) {
  Graph result;
  const Graph* current = &graph;
  const auto run = [&](std::string_view stage, passes::Pass pass) {
    result = pass(*current);
    current = &result;
    if (after_stage) after_stage(stage, result);
  };
  run("expand_composites", passes::expand_composites);
  // Simplifying needs to see constants, and leaves more to fold by doing maps before their broadcasts.
  run("fold_constants", passes::fold_constants);
  run("simplify", passes::simplify);
  run("fold_constants", passes::fold_constants);
  // The next three passes count uses.
  run("common_subexpressions", passes::merge_common_subexpressions);
  run("channels_last", passes::channels_last);
  run("fold_scales", passes::fold_scales);
  run("absorb_transposes", passes::absorb_transposes);
  run("simplify", passes::simplify);
  run("fold_constants", passes::fold_constants);
  run("common_subexpressions", passes::merge_common_subexpressions);
  return result;
}

}  // namespace kiln
