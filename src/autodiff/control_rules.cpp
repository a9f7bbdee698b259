// A region keeps nothing for its gradient: that runs it again. So a loop is run a second time to record what it
// carried, and then backwards, one recomputed iteration at a time.
#include <algorithm>

#include "autodiff/loop_counter.h"
#include "autodiff/rules.h"
#include "autodiff/safe_indices.h"
#include "import/control_flow.h"
#include "import/inlining.h"
#include "ir/uses.h"
#include "ops/ops.h"
#include "passes/dead_code.h"
#include "passes/rewriter.h"

namespace kiln::autodiff {
namespace {

using namespace ops;

void extend(Values& values, const Values& more) { values.insert(values.end(), more.begin(), more.end()); }

Items items_of(const Values& values) { return {values.begin(), values.end()}; }

Flags only_floats(Flags flags, const Values& values) {
  for (std::size_t i = 0; i < values.size(); ++i) flags[i] = flags[i] && is_float(values[i].dtype());
  return flags;
}

/// The gradients of the operands of a node with regions, where `terms` are those of the `wanted` inputs.
Values for_operands(const Values& terms, const Flags& wanted) {
  Values all(1);
  for (auto term = terms.begin(); const bool is_wanted : wanted) all.push_back(is_wanted ? *term++ : Value());
  return all;
}

/// A region's gradient as a graph. It takes the region's inputs, the gradients of the outputs that are `seeded`, and a
/// total so far for each input that is `summed`. It gives the gradients of the inputs that are `wanted`.
Graph reversed(const Graph& region, const Flags& seeded, const Flags& wanted, const Flags& summed,
               Obstacles& obstacles) {
  Graph graph = region.sibling();
  const auto add_input = [&](const Type& type) { return graph.add_input(cat("in", graph.inputs().size()), type); };
  Values inputs;
  for (const Value& input : inputs_of(region)) inputs.push_back(add_input(input.type()));

  PullBack request{.sources = flagged(inputs, wanted)};
  for (const Value& result : flagged(passes::copy_into(graph, region, inputs), seeded)) {
    // A size that the region finds as it runs is not known where it is entered.
    Type open = result.type();
    for (Dim& extent : open.shape) extent = extent.is_constant() ? extent : graph.fresh_symbol("extent");
    const Value seed = add_input(open);
    request.seeds.emplace_back(result, slice(seed, Shape(seed.rank()), Ints(seed.rank(), 1), result.shape()));
  }
  for (const Value& input : flagged(inputs, summed)) request.seeds.emplace_back(input, add_input(input.type()));

  Draft draft(graph);
  const Values gradients = pull_back(draft, request, obstacles);
  for (std::size_t i = 0; i < gradients.size(); ++i)
    graph.add_output(cat("out", i), gradients[i] ? gradients[i] : full(graph, request.sources[i].type(), 0));
  return passes::remove_dead_code(graph);
}

class LoopGradient {
 public:
  explicit LoopGradient(const Visit& visit)
      : visit_(visit),
        body_(region_to_repeat(visit.node.attributes.region("body"))),
        operands_(visit.node.operands.begin() + 1, visit.node.operands.end()),
        carried_(visit.node.types.size()),
        wanted_(only_floats(active_in_loop(visit.node, {visit.wanted.begin() + 1, visit.wanted.end()}), operands_)),
        count_(bind(visit.node.result(0), "iterations")),
        varies_(!visit.node.defined_symbols().empty()) {
    Flags seeded{false};
    seeded.insert(seeded.end(), wanted_.begin(), wanted_.begin() + carried_);
    Flags summed = wanted_;
    std::fill_n(summed.begin(), carried_, false);
    reverse_ = reversed(body_, seeded, wanted_, summed, visit.obstacles);
    const std::vector<int> uses = count_uses(reverse_);
    for (std::size_t i = 0; i < carried_; ++i)
      is_recorded_.push_back(i > 0 && uses[reverse_.inputs()[i].value->id] > 0);
  }

  Values operand_gradients() {
    const Items tapes = record();
    Values last;
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      if (!wanted_[i]) continue;
      const Value given = i < carried_ ? visit_.gradients[i] : Value();
      last.push_back(given ? given
                           : full(visit_.graph(), i < carried_ ? visit_.node.types[i] : operands_[i].type(), 0));
    }
    const auto body = [&](Draft& inside, const Dim& done, const Items& gradients) {
      Values operands = inputs_at(inside, tapes, count_ - 1 - done);
      extend(operands, tensors_in(inside, gradients));
      return Step{items_of(call_graph(inside, reverse_, operands))};
    };
    const Items first = iterate(visit_.draft, {.limit = count_, .initial = items_of(last), .body = body});
    return for_operands(tensors_in(visit_.draft, first), wanted_);
  }

 private:
  /// For each iteration: the carried values that its gradient reads, and if any size varies, the shapes of all.
  Items record() {
    if (!varies_ && std::ranges::count(is_recorded_, true) == 0) return {};
    const auto body = [&](Draft& inside, const Dim& /*iteration*/, const Items& carried) {
      Values inputs = tensors_in(inside, carried);
      Values recorded = flagged(inputs, is_recorded_);
      if (varies_) recorded.push_back(dimensions(inside.graph(), varying_extents(inputs)));
      inputs.insert(inputs.end(), operands_.begin() + carried_, operands_.end());
      const Values next = call_graph(inside, body_, inputs);
      return Step{{next.begin() + 1, next.end()}, recorded};
    };
    const Items initial(operands_.begin(), operands_.begin() + carried_);
    const Items all = iterate(visit_.draft, {.limit = count_, .initial = initial, .body = body, .stacks = !varies_});
    return {all.begin() + carried_, all.end()};
  }

  bool is_varying(const Dim& extent) const { return std::ranges::count(visit_.node.defined_symbols(), extent) > 0; }

  /// What `carried` have where the loop's own types vary.
  Shape varying_extents(const Values& carried) const {
    Shape extents;
    for (std::size_t i = 0; i < carried_; ++i) {
      for (std::int64_t axis = 0; axis < carried[i].rank(); ++axis) {
        if (is_varying(visit_.node.types[i].shape[axis])) extents.push_back(carried[i].dim(axis));
      }
    }
    return extents;
  }

  /// The body's inputs in an iteration. Zeros stand for those that the gradient does not read.
  Values inputs_at(Draft& inside, const Items& tapes, const Dim& iteration) const {
    Values inputs{dimension(inside.graph(), iteration)};
    const auto read = [&](const Item& tape) {
      return varies_ ? element_of(inside, tape, iteration) : gather(tensor_in(inside, tape), {inputs[0]});
    };
    const Shape extents = varies_ ? inside.evaluator().extents(read(tapes.back())) : Shape();
    auto next_extent = extents.begin();
    auto next_tape = tapes.begin();
    for (std::size_t i = 1; i < carried_; ++i) {
      Type type = visit_.node.types[i];
      for (Dim& extent : type.shape) extent = is_varying(extent) ? *next_extent++ : extent;
      inputs.push_back(is_recorded_[i] ? read(*next_tape++) : full(inside.graph(), type, 0));
    }
    inputs.insert(inputs.end(), operands_.begin() + carried_, operands_.end());
    return inputs;
  }

  const Visit& visit_;
  const Graph body_;
  const Values operands_;  // the carried and the invariant
  const std::size_t carried_;
  const Flags wanted_;
  const Dim count_;
  const bool varies_;
  Graph reverse_;
  Flags is_recorded_;
};

}  // namespace

Values if_rule(const Visit& visit) {
  Values operands(visit.node.operands.begin() + 1, visit.node.operands.end());
  const Flags wanted = only_floats({visit.wanted.begin() + 1, visit.wanted.end()}, operands);
  Flags seeded;
  for (const Value& gradient : visit.gradients) seeded.push_back(static_cast<bool>(gradient));
  extend(operands, flagged(visit.gradients, seeded));
  const auto branch = [&](const char* name) -> Branch {
    const auto reverse = std::make_shared<const Graph>(reversed(region_to_repeat(visit.node.attributes.region(name)),
                                                                seeded, wanted, Flags(wanted.size()), visit.obstacles));
    return [&, reverse](Draft& inside) { return items_of(call_graph(inside, *reverse, operands)); };
  };
  const Branch then_branch = branch("then");
  return for_operands(tensors_in(visit.draft, choose(visit.draft, visit.node.operands[0], then_branch, branch("else"))),
                      wanted);
}

Values while_rule(const Visit& visit) {
  expect_counter(visit.node);
  return LoopGradient(visit).operand_gradients();
}

}  // namespace kiln::autodiff
