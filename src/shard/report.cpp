#include "shard/report.h"

#include <algorithm>

#include "passes/queries.h"
#include "shard/marks.h"
#include "shard/pricing.h"
#include "support/text.h"

namespace kiln::shard {
namespace {

/// A range that is longer or shorter than another by less than this differs only by a halo, or by rounding.
constexpr double kOtherSize = 1.45;

std::string name_of(const Node& node) {
  if (const auto annotation = annotation_of(node)) return *annotation;
  for (const auto& [name, value] : node.graph->inputs()) {
    if (&value.node() == &node) return name;
  }
  return node.origins.empty() ? std::string(node.op->name) : *node.origins->rbegin();
}

class Reporter {
 public:
  explicit Reporter(const Plan& plan)
      : plan_(plan), program_(*plan.program), rules_(program_.sized_rules()), mesh_(plan.mesh) {}

  /// Of the values that come from one node, only the last is listed.
  std::vector<Report::Tensor> tensors() const {
    std::vector<Report::Tensor> all;
    std::set<Value> listed;
    for (const Task& task : program_.tasks()) {
      for (const auto& [value, slices] : slices_read(task)) {
        const std::optional<Report::Tensor> tensor = given_tensor(value, slices);
        if (tensor && listed.insert(value).second) all.push_back(*tensor);
      }
      const Node& node = *task.node;
      if (!is_mark(node) || output_of(node) || !listed.contains(node.operands[0])) add_results(node, all);
    }
    return all;
  }

  void add_results(const Node& node, std::vector<Report::Tensor>& all) const {
    const std::optional<int> output = output_of(node);
    for (const Value& result : node.results()) {
      if (is_whole_input(result) || (result.rank() == 0 && !output)) continue;
      Report::Tensor tensor{name_of(node), node.is(Primitive::kParameter) ? "input" : "value", result.shape(),
                            mesh_.slices(plan_.placement(result, rules_).layout)};
      if (output) tensor = {program_.graph().outputs()[*output].name, "output", tensor.shape, tensor.slices};
      if (!all.empty() && all.back().kind == "value" && all.back().name == tensor.name) all.pop_back();
      all.push_back(tensor);
    }
  }

  std::string kind_of(const Item& item) const {
    if (item.kind == Item::Kind::kRouting) return "routing";
    const Rule& rule = rules_[item.task->node->id];
    const Split& strategy = plan_.strategy(*item.task);
    const Placement kept = plan_.placement(item.value, rules_);
    const bool settles = item.kind == Item::Kind::kSettling;
    if (const Axes partial = rule.partial(strategy); settles && partial != 0)
      return (partial & ~axes_used(kept.layout)) != 0 ? "all-reduce" : "reduce-scatter";
    bool grows = false;
    bool shrinks = false;
    for (const std::int64_t rank : mesh_.corners()) {
      const Box held =
          (settles ? Placement{kept.axes, rule.layout(item.value.index(), strategy)} : kept).part(mesh_, rank);
      const Box needed = settles ? kept.part(mesh_, rank) : needs(*item.task, rank)[item.value];
      for (std::size_t axis = 0; axis < needed.size(); ++axis) {
        const double ratio = volume({needed[axis]}) / volume({held[axis]});
        grows = grows || ratio > kOtherSize;
        shrinks = shrinks || ratio < 1 / kOtherSize;
      }
    }
    if (!grows) return "halo";
    return shrinks ? "all-to-all" : "all-gather";
  }

 private:
  bool is_whole_input(Value x) const { return x->is(Primitive::kParameter) && rules_[x->id].factors.empty(); }

  /// A weight or a whole input is split as its first reader takes it.
  std::optional<Report::Tensor> given_tensor(Value x, const Ints& slices) const {
    if (x.rank() == 0) return std::nullopt;
    if (is_whole_input(x)) return Report::Tensor{name_of(x.node()), "input", x.shape(), slices};
    if (!x->is(Primitive::kConstant)) return std::nullopt;
    const std::string name = program_.weight_name(x.node());
    if (name.empty() && passes::is_small(x.shape())) return std::nullopt;
    return Report::Tensor{name.empty() ? name_of(x.node()) : name, "weight", x.shape(), slices};
  }

  Needs needs(const Task& task, std::int64_t rank) const {
    return needs_of(task, part_of(rules_[task.node->id].factors, plan_.strategy(task), mesh_, rank), rules_);
  }

  /// An axis is cut along one of the mesh if the ends of that need different ranges of it.
  std::map<Value, Ints> slices_read(const Task& task) const {
    std::map<Value, Ints> slices;
    const Needs first = needs(task, 0);
    for (const auto& [value, box] : first) slices[value] = Ints(box.size(), 1);
    std::int64_t stride = mesh_.devices();
    for (const std::int64_t size : mesh_.sizes) {
      stride /= size;
      for (const auto& [value, box] : needs(task, (size - 1) * stride)) {
        for (std::size_t axis = 0; first.contains(value) && axis < box.size(); ++axis)
          slices[value][axis] *= box[axis] == first.at(value)[axis] ? 1 : size;
      }
    }
    return slices;
  }

  const Plan& plan_;
  const Program& program_;
  const Rules& rules_;
  const Mesh& mesh_;
};

}  // namespace

Report report_on(const Plan& plan, const Speeds& speeds) {
  const Reporter reporter(plan);
  Report report{plan.mesh.sizes, plan.is_proved, speeds, plan.program->expected_sizes(), reporter.tensors()};
  const auto [problem, items] = price(*plan.program, plan.mesh, only_options(plan), speeds);
  report.peak_bytes = problem.cost(Choice(plan.splits.size())).bytes;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    const auto [seconds, bytes] = problem.terms[i].costs[0];
    if (item.kind == Item::Kind::kWeights) report.weight_bytes += bytes;
    if (item.kind == Item::Kind::kWork) report.compute_seconds += seconds;
    if (item.kind == Item::Kind::kWork || item.kind == Item::Kind::kWeights || seconds == 0) continue;
    report.communication_seconds += seconds;
    report.collectives.push_back(
        {reporter.kind_of(item), name_of(item.value ? item.value.node() : *item.task->node), bytes, seconds});
  }
  return report;
}

}  // namespace kiln::shard
