#include "train/step.h"

#include <algorithm>

#include "autodiff/lifting.h"
#include "autodiff/pull_back.h"
#include "import/slicing.h"
#include "ops/arithmetic.h"
#include "ops/ops.h"
#include "ops/reinterpret.h"
#include "ops/requirements.h"
#include "ops/training_mode.h"
#include "passes/dead_code.h"
#include "passes/rewriter.h"
#include "support/error.h"

namespace kiln::train {
namespace {

using namespace ops;

Value input_named(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.inputs(), name, &Graph::Input::name);
  if (found == graph.inputs().end()) bug("a step has no input ", name);
  return found->value;
}

Words halves_of(Value x) {
  const Value pair = reinterpret(x, DType::kUint32);
  return {select_along(pair, 0, 0), select_along(pair, 0, 1)};
}

Words key_of_step(Graph& graph) {
  const Words seed = halves_of(input_named(graph, kSeed));
  return threefry(seed, halves_of(input_named(graph, kSteps)));
}

/// The next value of each input that changes.
using Changes = std::map<Value, Value>;

/// One value has no variance to move towards.
void require_batches(Graph& graph) {
  for (const Node* node : std::vector(graph.nodes())) {
    if (!is_training_batch_norm(*node)) continue;
    Shape others = node->operands[0].shape();
    others[1] = 1;
    graph.set_origins(node->origins);
    require(graph, min(product(others) - 2, 0),
            {"a batch norm in training mode needs more than one value in each channel of ", node->operands[0].shape()});
  }
  graph.set_origins({});
}

/// A layer that is applied twice moves its statistics twice.
void move_statistics(Graph& graph, Changes& changes) {
  for (const Node* node : std::vector(graph.nodes())) {
    if (!is_training_batch_norm(*node)) continue;
    const auto uncast = [](Value x) { return x->is(Function::kCast) ? x->operands[0] : x; };
    const Value mean = uncast(node->operands[3]);
    const Value variance = uncast(node->operands[4]);
    if (!mean->is(Primitive::kParameter) || !variance->is(Primitive::kParameter)) continue;
    graph.set_origins(node->origins);
    const auto present = [&](Value x) { return changes.contains(x) ? changes.at(x) : x; };
    const Values moved =
        moved_statistics(node->operands[0], present(mean), present(variance), node->attributes.real("momentum"));
    changes[mean] = moved[0];
    changes[variance] = moved[1];
  }
}

}  // namespace

std::string slot_name(const std::string& weight, const Slot& slot) { return cat("optimizer.", slot.name, ".", weight); }

Graph training_step(const Graph& graph, const std::vector<std::string>& trained, const Optimizer& optimizer,
                    bool recompute) {
  Graph step = passes::copy_of(graph);
  step.add_input(std::string(kRate), {DType::kFloat64, {}});
  step.add_input(std::string(kSteps), {DType::kInt64, {}});
  step.add_input(std::string(kSeed), {DType::kUint64, {}});
  step = autodiff::differentiable_form(autodiff::lift_entropy(step, key_of_step));

  const Value loss = step.outputs()[0].value;
  require_batches(step);
  require_rate(optimizer, input_named(step, kRate));
  // No kernel moves past a check, so this one also keeps every write behind all that can fail.
  require_all(is_finite(loss), {"the loss is not finite, so the step was not taken"});
  const Progress progress{input_named(step, kRate), input_named(step, kSteps) + 1};
  Changes changes{{input_named(step, kSteps), progress.steps}};
  move_statistics(step, changes);

  Values weights;
  for (const std::string& name : trained) weights.push_back(input_named(step, name));
  // A weight is updated as soon as it can be, so that its gradient is soon gone.
  const auto apply = [&](std::size_t i, Value gradient) {
    step.set_origins({cat("update of ", trained[i])});
    Values tensors{weights[i]};
    for (const Slot& slot : slots_of(optimizer))
      tensors.push_back(step.add_input(slot_name(trained[i], slot), gradient.type()));
    const Values next = update(optimizer, progress, tensors, gradient);
    for (std::size_t j = 0; j < next.size(); ++j) changes[tensors[j]] = next[j];
  };
  const Values gradients =
      autodiff::gradients_of(step, loss, {.sources = weights, .recompute = recompute, .on_complete = apply});
  if (gradients == Values(gradients.size())) fail("the loss depends on none of the weights that are to be trained");

  for (int i = 0; i < std::ssize(step.inputs()); ++i) {
    const auto& [name, input] = step.inputs()[i];
    if (changes.contains(input)) step.add_output(name, changes.at(input), i);
  }
  return passes::remove_dead_code(step);
}

}  // namespace kiln::train
