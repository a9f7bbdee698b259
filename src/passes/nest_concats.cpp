#include "passes/nest_concats.h"

#include <map>

#include "ops/joining.h"
#include "passes/rewriter.h"

namespace kiln::passes {

Graph nest_concats(const Graph& graph) {
  std::map<std::pair<std::int64_t, Values>, Value> earlier;  // by axis and parts
  return rewrite(graph, nest_concats, [&](Rewriter& rewriter, const Node& node) {
    if (!node.is(Primitive::kConcat)) return rewriter.copy(node).results();
    const std::int64_t axis = node.attributes.integer("axis");
    const Values all = rewriter.operands(node);
    Values parts = all;
    for (Values start = all; start.size() > 2;) {
      start.pop_back();
      const auto found = earlier.find({axis, start});
      if (found == earlier.end()) continue;
      parts.erase(parts.begin() + 1, parts.begin() + std::ssize(start));
      parts[0] = found->second;
      break;
    }
    return Values{earlier[{axis, all}] = ops::concat(parts, axis)};
  });
}

}  // namespace kiln::passes
