// A region stays open, and may grow, until something outside it needs one of its results. Only then is it added to the
// new graph. So no path can leave a region and come back, and there are no cycles.
#include "delegate/regions.h"

#include <algorithm>
#include <list>
#include <map>

#include "delegate/matches.h"
#include "ops/delegated.h"
#include "passes/dead_code.h"

namespace kiln::delegate {
namespace {

using Matches = std::vector<const Match*>;

Values bases_of(const Match& match) {
  Values bases;
  for (const Match::Step& step : match.steps) {
    for (const View& operand : step.operands) {
      if (operand.base) bases.push_back(operand.base);
    }
  }
  return bases;
}

class Partitioner {
 public:
  explicit Partitioner(const Graph& source) : source_(source), graph_(source.sibling()) {}

  Graph run(const std::vector<Match>& matches) {
    std::map<const Node*, const Match*> owners;
    for (const Match& match : matches) {
      for (const Match::Step& step : match.steps) owners[step.node] = &match;
    }
    for (const Node* node : source_.nodes()) {
      if (node->is(Primitive::kParameter)) {
        graph_.set_origins(node->origins);
        copies_[node->result()] = graph_.add_input(source_.inputs()[graph_.inputs().size()].name, node->types[0]);
      } else if (!owners.contains(node)) {
        if (!node->op->is_view()) copy(*node);
      } else if (node->result() == owners[node]->result()) {
        join(*owners[node]);
      }
    }
    for (const auto& [name, value, alias] : source_.outputs()) graph_.add_output(name, needed(value), alias);
    return std::move(graph_);
  }

 private:
  using Open = std::list<Matches>::iterator;

  Open region_of(Value x) {
    return std::ranges::find_if(
        open_, [&](const Matches& region) { return std::ranges::count(region, x, &Match::result) > 0; });
  }

  /// A view is added only once it is needed, since a match may look through it.
  Value needed(Value x) {
    if (!copies_.contains(x)) x->op->is_view() ? copy(x.node()) : close(region_of(x));
    return copies_.at(x);
  }

  void copy(const Node& node) {
    Values operands;
    for (const Value& operand : node.operands) operands.push_back(needed(operand));
    graph_.set_origins(node.origins);
    for (const Value& result : graph_.add_like(node, operands).results()) copies_[node.result(result.index())] = result;
  }

  void join(const Match& match) {
    const Values bases = bases_of(match);
    for (const Value& base : bases) {
      if (const auto region = region_of(base); region == open_.end() || region->front()->backend != match.backend)
        needed(base);
    }
    Matches joined;
    for (const Value& base : bases) {
      const auto region = region_of(base);
      if (region == open_.end()) continue;
      joined.insert(joined.end(), region->begin(), region->end());
      open_.erase(region);
    }
    joined.push_back(&match);
    open_.push_back(std::move(joined));
  }

  void close(Open open) {
    const Matches region = std::move(*open);
    open_.erase(open);
    Values buffers;
    Values operands;
    for (const Match* match : region) {
      for (const Value& base : bases_of(*match)) {
        if (!copies_.contains(base) || std::ranges::count(buffers, base) > 0) continue;
        buffers.push_back(base);
        operands.push_back(copies_.at(base));
      }
    }
    std::vector<Type> types;
    for (const Match* match : region) types.push_back(buffers.emplace_back(match->result()).type());

    std::string text = region[0]->backend->name;
    Shape words;
    Origins origins;
    for (const Match* match : region) {
      text += "\n" + match->pattern;
      std::ranges::copy(match->words([&](Value base) { return std::ranges::find(buffers, base) - buffers.begin(); }),
                        std::back_inserter(words));
      for (const Match::Step& step : match->steps) origins.insert(step.node->origins.begin(), step.node->origins.end());
    }
    graph_.set_origins(origins);
    for (const Value& result : ops::delegated(text, words, operands, types))
      copies_[region[result.index()]->result()] = result;
  }

  const Graph& source_;
  Graph graph_;
  std::map<Value, Value> copies_;
  std::list<Matches> open_;
};

}  // namespace

Graph hand_over(const Graph& graph, const std::vector<const kiln_backend*>& backends) {
  return passes::remove_dead_code(Partitioner(graph).run(find_matches(graph, backends)));
}

}  // namespace kiln::delegate
