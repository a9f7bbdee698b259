#include "autodiff/pull_back.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "autodiff/recomputation.h"
#include "autodiff/rules.h"
#include "ops/ops.h"
#include "ops/ports.h"
#include "passes/absorb_transposes.h"
#include "passes/expand_composites.h"
#include "support/error.h"

namespace kiln::autodiff {
namespace {

using namespace ops;

/// The terms of each value's gradient.
class Totals {
 public:
  void add(Value x, Value term) {
    if (term.type() != x.type()) bug("a gradient of ", x.type(), " is ", term.type());
    Terms& terms = terms_[x];
    if (is_added_to(term) && is_zero(term->operands[0])) {
      terms.scattered.push_back(term);
    } else {
      terms.dense = terms.dense ? terms.dense + term : term;
    }
  }

  /// Null if there are no terms. Scatters go on top of the rest, so each costs only its updates.
  Value of(Value x) {
    const auto found = terms_.find(x);
    if (found == terms_.end()) return {};
    auto& [total, scattered] = found->second;
    for (const Value& term : std::exchange(scattered, {})) {
      Values operands = term->operands;
      operands[0] = total;
      total = total ? x.graph().add_like(term.node(), operands).result() : term;
    }
    return total;
  }

 private:
  struct Terms {
    Value dense;
    Values scattered;
  };

  std::map<Value, Terms> terms_;
};

Values apply_rule(const Visit& visit) {
  const Node& node = visit.node;
  if (is_mark(node)) return visit.gradients;
  if (node.op->gradient) return node.op->gradient(node, visit.gradients[0]);
  switch (node.op->primitive) {
    case Primitive::kMap: return map_rule(visit);
    case Primitive::kReshape:
    case Primitive::kTranspose:
    case Primitive::kBroadcast:
    case Primitive::kSlice:
    case Primitive::kWindow: return {view_rule(visit)};
    case Primitive::kPad: return pad_rule(visit);
    case Primitive::kConcat: return concat_rule(visit);
    case Primitive::kReduce: return {reduce_rule(visit)};
    case Primitive::kScan: return {scan_rule(visit)};
    case Primitive::kContract: return contract_rule(visit);
    case Primitive::kSparseProduct: return sparse_product_rule(visit);
    case Primitive::kGather: return {gather_rule(visit)};
    case Primitive::kScatter: return scatter_rule(visit);
    case Primitive::kIf: return if_rule(visit);
    case Primitive::kWhile: return while_rule(visit);
    case Primitive::kExternal: return external_rule(visit);
    default: bug(node.op->name, " has no rule for its gradient");
  }
}

/// For each node, the sources that it is the first to use.
std::multimap<int, std::size_t> first_uses(const std::vector<const Node*>& nodes, const Values& sources) {
  std::map<Value, int> first;
  for (const Node* node : nodes) {
    for (const Value& operand : node->operands) first.emplace(operand, node->id);
  }
  std::multimap<int, std::size_t> uses;
  for (std::size_t i = 0; i < sources.size(); ++i)
    uses.emplace(first.contains(sources[i]) ? first.at(sources[i]) : 0, i);
  return uses;
}

/// The casts to integers that `sources` reach. One to int64 is taken for an index, as in sampling the nearest pixel.
void add_quantizers(const Graph& graph, const Values& sources, Obstacles& obstacles) {
  const std::set<Value> active = active_values(graph, sources);
  for (const Node* node : graph.nodes()) {
    if (!node->is(Function::kCast) || !active.contains(node->operands[0])) continue;
    if (const DType to = node->types[0].dtype; is_integer(to) && to != DType::kInt64)
      obstacles.add(*node, cat("it rounds to ", to, ", and no gradient gets past that"));
  }
}

void add_terms(Totals& totals, const Values& operands, const Flags& wanted, const Values& terms) {
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (!terms[i] || !wanted[i]) continue;
    // A rule may find a size in another form.
    const Value x = operands[i];
    totals.add(x, require_shape(terms[i], x.shape(), {"a gradient of ", x.shape(), " is ", terms[i].shape()}));
  }
}

}  // namespace

void Obstacles::add(const Node& node, const std::string& reason) { lines_.insert(error_prefix(node.origins) + reason); }

void Obstacles::expect_none() const {
  if (!lines_.empty()) unsupported("the graph cannot be differentiated\n  ", join(lines_, "\n  "));
}

bool is_added_to(Value x) {
  return x->is(Primitive::kScatter) && x->attributes.has("combiner") && combiner_of(x.node()) == Function::kAdd;
}

bool is_zero(Value x) { return uniform_value(x) == 0; }

Graph differentiable_form(const Graph& graph) {
  const auto stays = [](const Node& node) { return node.op->gradient || is_mark(node); };
  // A weight that is read transposed then gets its gradient in its own layout.
  return passes::absorb_transposes(passes::expand_composites_but(graph, stays));
}

Values pull_back(Draft& draft, const PullBack& request, Obstacles& obstacles) {
  Graph& graph = draft.graph();
  const std::vector<const Node*> forward = graph.nodes();
  const std::set<Value> active = active_values(graph, request.sources);
  const std::multimap<int, std::size_t> completed = first_uses(forward, request.sources);
  Recomputation recomputation(forward, request.recompute);
  Totals totals;
  for (const auto& [value, gradient] : request.seeds) totals.add(value, gradient);

  Values found(request.sources.size());
  for (const Node* node : std::views::reverse(forward)) {
    graph.set_origins(node->origins);
    Values gradients;
    for (const Value& result : node->results())
      gradients.push_back(active.contains(result) ? totals.of(result) : Value());
    Flags wanted;
    for (const Value& operand : node->operands) wanted.push_back(active.contains(operand));

    if (std::ranges::count(wanted, true) > 0 && gradients != Values(gradients.size())) {
      const Node& primal = recomputation.stand_in(*node);
      graph.set_origins(node->origins);
      add_terms(totals, node->operands, wanted, apply_rule({draft, primal, gradients, wanted, obstacles}));
    }
    for (auto [use, end] = completed.equal_range(node->id); use != end; ++use) {
      const Value gradient = found[use->second] = totals.of(request.sources[use->second]);
      if (gradient && request.on_complete) request.on_complete(use->second, gradient);
    }
  }
  graph.set_origins({});
  return found;
}

Values gradients_of(Graph& graph, Value loss, PullBack request) {
  Draft draft(graph);
  Obstacles obstacles;
  graph.set_origins(loss->origins);
  request.seeds = {{loss, full(graph, loss.type(), 1)}};
  const Values gradients = pull_back(draft, request, obstacles);
  Values without;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i]) without.push_back(request.sources[i]);
  }
  add_quantizers(graph, without, obstacles);
  obstacles.expect_none();
  return gradients;
}

}  // namespace kiln::autodiff
