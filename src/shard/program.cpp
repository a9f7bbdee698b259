#include "shard/program.h"

#include <algorithm>
#include <cmath>

#include "ir/estimates.h"
#include "ops/named_weights.h"
#include "ops/ports.h"
#include "ops/row_updates.h"
#include "passes/channels_last.h"
#include "passes/common_subexpressions.h"
#include "passes/dead_code.h"
#include "passes/expand_composites.h"
#include "passes/fold_constants.h"
#include "passes/keep_channels.h"
#include "passes/narrow.h"
#include "passes/simplify.h"
#include "shard/blocks.h"
#include "shard/marks.h"
#include "shard/separate_products.h"
#include "support/error.h"

namespace kiln::shard {
namespace {

/// Each reader plans an inlined chain anew, so a long one is cut. A random number fits.
constexpr int kLongestChain = 200;

/// What is sent has to be in the layout that kernels use, or each exchange would lie between two transposes.
Graph prepare(const Graph& source, const Request& request) {
  using namespace passes;
  Graph graph = expand_composites_but(mark(source, request), [](const Node& node) {
    const bool is_companion = ops::is_mark(node) && !ops::output_state(node.result());
    return is_mark(node) || is_companion || ops::updates_rows(node);
  });
  for (const auto pass : {fold_constants, simplify, keep_channels, fold_constants, merge_common_subexpressions,
                          channels_last, narrow, separate_products, merge_common_subexpressions, remove_dead_code}) {
    graph = pass(graph);
  }
  return graph;
}

const std::byte* address_of(const Node& constant) { return constant.attributes.tensor("value").bytes().data(); }

std::map<const std::byte*, std::string> names_by_address(const Graph& graph) {
  std::map<const std::byte*, std::string> names;
  for (const Node* node : graph.nodes()) {
    const std::optional<std::string> name = ops::name_of_weight(*node);
    while (name && !node->operands.empty()) node = &node->operands[0].node();
    if (name && node->is(Primitive::kConstant)) names.emplace(address_of(*node), *name);
  }
  return names;
}

bool is_cheap(const Node& node) {
  return node.op->is_view() || node.is(Primitive::kMap) || node.is(Primitive::kPad) || node.is(Primitive::kConcat) ||
         node.is(Primitive::kIota) || node.is(Primitive::kDimension) || node.is(Primitive::kConstant);
}

/// A rank could not tell the size of the whole from that of its part.
Rule port_rule(const Node& node) {
  Rule rule = elementwise_rule(node);
  for (Factor& factor : rule.factors) factor.kind = factor.extent.is_constant() ? factor.kind : Factor::Kind::kFixed;
  return rule;
}

}  // namespace

Program::Program(const Graph& source, const Request& request)
    : request_(request), graph_(prepare(source, request)), weight_names_(names_by_address(source)) {
  derive_rules();
  form_tasks();
  add_variables();
  agree_on_blocks(graph_, rules_);
  for (const Variable& variable : variables_) {
    if (variable.annotation.empty()) continue;
    for (Factor& factor : rules_[variable.node->id].factors) factor.blocks = factor.extent;
  }
  for (const Graph::Output& output : graph_.outputs()) {
    const std::optional<int> input = tied_input(output);
    std::vector<Factor>& factors = rules_[output.value->id].factors;
    for (std::size_t i = 0; input && i < factors.size(); ++i) {
      const Factor& given = rules_[graph_.inputs()[*input].value->id].factors[i];
      if (given.kind != Factor::Kind::kFixed) factors[i] = given;
    }
  }

  const auto estimate = [&](const Atom& symbol) -> std::optional<Dim> {
    const auto given = request_.sizes.find(symbol.name);
    return given != request_.sizes.end() ? given->second
                                         : std::int64_t{std::llround(typical(Dim::symbol(symbol.name)))};
  };
  const auto sized = [&](const Dim& dim) { return dim.is_constant() ? dim : substitute(dim, estimate); };
  for (const Rule& rule : rules_) sized_rules_.push_back(rule.resized(sized));
}

std::optional<int> Program::layout_variable(Value result) const {
  const auto found = layout_variables_.find(result);
  return found == layout_variables_.end() ? std::nullopt : std::optional(found->second);
}

std::string Program::weight_name(const Node& constant) const {
  const auto found = weight_names_.find(address_of(constant));
  return found == weight_names_.end() ? "" : found->second;
}

std::map<std::string, std::int64_t> Program::expected_sizes() const {
  std::map<std::string, std::int64_t> sizes;
  for (const auto& [name, value] : graph_.inputs()) {
    for (std::int64_t axis = 0; axis < value.rank(); ++axis) {
      if (!value.dim(axis).is_constant())
        sizes[to_string(value.dim(axis))] = sized_rules_[value->id].results[0][axis].extent.value();
    }
  }
  return sizes;
}

void Program::derive_rules() {
  for (const Node* node : graph_.nodes())
    rules_.push_back(is_mark(*node) && !output_of(*node) ? elementwise_rule(*node) : rule_of(*node));
  const std::set<int> local = local_inputs(graph_, request_);
  for (const int input : local)
    rules_[graph_.inputs()[input].value->id] = port_rule(graph_.inputs()[input].value.node());
  for (const Graph::Output& output : graph_.outputs()) {
    const std::optional<int> input = tied_input(output);
    if (input ? local.contains(*input) : request_.parts.contains(output.name))
      rules_[output.value->id] = port_rule(output.value.node());
  }
}

void Program::form_tasks() {
  // For an inlined node: the value that it is made of and that may be split, if any, and how far that is.
  std::vector<Value> origins(graph_.nodes().size());
  std::vector<int> depths(graph_.nodes().size());
  for (const Node* node : graph_.nodes()) {
    std::set<Value> spread;
    bool has_only_weights = node->mentioned_symbols().empty();
    for (const Value& operand : node->operands) {
      const bool is_stored = task_numbers_[operand->id] >= 0;
      if (is_stored && operand.rank() > 0 && rules_[operand->id].can_split()) spread.insert(operand);
      if (origins[operand->id]) spread.insert(origins[operand->id]);
      depths[node->id] = std::max(depths[node->id], depths[operand->id] + 1);
      has_only_weights = has_only_weights && weights_[operand->id];
    }
    const bool is_pure =
        is_cheap(*node) || (!node->op->body && !rules_[node->id].factors.empty() && !node->operands.empty());
    weights_.push_back(has_only_weights && is_pure);
    const bool is_short = !node->is(Primitive::kMap) || depths[node->id] <= kLongestChain;
    if (weights_.back() || (is_cheap(*node) && spread.size() <= 1 && is_short)) {
      task_numbers_.push_back(-1);
      if (!spread.empty()) origins[node->id] = *spread.begin();
    } else {
      depths[node->id] = 0;
      add_task(*node);
    }
  }
}

void Program::add_task(const Node& node) {
  task_numbers_.push_back(tasks_.size());
  Task& task = tasks_.emplace_back(Task{&node});
  for (std::set<Value> pending(node.operands.begin(), node.operands.end()); !pending.empty();) {
    const Value last = pending.extract(std::prev(pending.end())).value();
    if (task_numbers_[last->id] >= 0) {
      task.sources.push_back(last);
    } else {
      task.inlined.push_back(&last.node());
      pending.insert(last->operands.begin(), last->operands.end());
    }
  }
}

void Program::add_variables() {
  std::map<Value, int> readers;
  for (const Task& task : tasks_) {
    for (const Value& source : task.sources) ++readers[source];
  }
  for (Task& task : tasks_) {
    const Node& node = *task.node;
    const Rule& rule = rules_[node.id];
    const std::optional<int> output = output_of(node);
    const std::optional<int> input = output ? tied_input(graph_.outputs()[*output]) : std::nullopt;
    task.strategy = input ? task_of(graph_.inputs()[*input].value.node()).strategy : std::ssize(variables_);
    if (!input) variables_.push_back({&node});
    if (const std::optional<std::string> name = annotation_of(node)) variables_[task.strategy].annotation = *name;
    if (node.is(Primitive::kParameter) || is_mark(node) || !rule.can_split()) continue;

    // Several readers share one move to a layout of its own. So do the partial results of a sum.
    const bool sums = std::ranges::count(rule.factors, Factor::Kind::kReduced, &Factor::kind) > 0;
    for (const Value& result : node.results()) {
      if (!sums && readers[result] < 2) continue;
      layout_variables_[result] = variables_.size();
      variables_.push_back({&node, result.index()});
    }
  }
  for (const int input : local_inputs(graph_, request_)) {
    const auto& [name, value] = graph_.inputs()[input];
    if (request_.annotations.contains(name)) variables_[task_of(value.node()).strategy].annotation = name;
  }
}

Needs needs_of(const Task& task, const Box& part, const Rules& rules) {
  Needs needs;
  const auto add = [&](const Node& node, const Box& ranges) {
    const Rule& rule = rules[node.id];
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      Box box = rule.reached(rule.operands[i], ranges);
      if (is_empty(box)) continue;
      if (const auto [known, is_new] = needs.try_emplace(node.operands[i], box); !is_new)
        known->second = hull(known->second, box);
    }
  };
  add(*task.node, part);
  for (const Node* node : task.inlined) {
    const auto box = needs.find(node->result());
    if (box != needs.end() && !node->operands.empty()) add(*node, rules[node->id].covering(box->second));
  }
  return needs;
}

}  // namespace kiln::shard
