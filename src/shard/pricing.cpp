#include "shard/pricing.h"

#include <algorithm>
#include <cmath>

#include "passes/queries.h"
#include "shard/marks.h"

namespace kiln::shard {
namespace {

/// A box for each corner of the mesh.
using Boxes = std::vector<Box>;

/// Even with no cap, a plan gives up 5 ms to hold a gigabyte less of weights. So a large table is split, where copies
/// of it would be a few microseconds quicker.
constexpr double kSecondsForHeldByte = 5e-12;

std::vector<Cost> with_rent(std::vector<Cost> costs) {
  for (Cost& cost : costs) cost.seconds = cost.bytes * kSecondsForHeldByte;
  return costs;
}

void keep_worst(Cost& cost, double seconds, double bytes) {
  cost = {std::max(cost.seconds, seconds), std::max(cost.bytes, bytes)};
}

class Pricer {
 public:
  Pricer(const Program& program, const Mesh& mesh, const Options& options, const Speeds& speeds)
      : program_(program),
        rules_(program.sized_rules()),
        mesh_(mesh),
        options_(options),
        speeds_(speeds),
        corners_(mesh.corners()),
        end_(std::max<std::int64_t>(std::ssize(program.tasks()) - 1, 0)) {
    for (const Task& task : program.tasks()) {
      const std::optional<int> output = output_of(*task.node);
      const std::optional<int> overwrites = output ? program.graph().outputs()[*output].alias : std::nullopt;
      if (overwrites) {
        in_place_.insert(task.node->operands[0]);
        overwritten_.insert(program.graph().inputs()[*overwrites].value);
      }
      for (const Value& source : task.sources)
        last_uses_[source] = output && !overwrites ? end_ : std::max(last_uses_[source], moment(task));
      const std::vector<Factor>& factors = rules_[task.node->id].factors;
      for (const auto& [value, box] : needs_of(task, part_of(factors, Split(factors.size()), mesh, 0), rules_)) {
        if (value->is(Primitive::kConstant)) readers_[{value, task.node->op}].push_back({&task, box});
      }
    }
  }

  Pricing run() {
    for (const std::vector<Split>& splits : options_) pricing_.problem.domains.push_back(splits.size());
    pricing_.problem.moments = end_ + 1;
    for (const Task& task : program_.tasks()) {
      price_task(task);
      for (const Value& result : task.node->results()) price_result(task, result);
    }
    return std::move(pricing_);
  }

 private:
  /// The variable that decides how a result is kept, and the parts for each of its options.
  struct Held {
    int variable;
    std::vector<Boxes> parts;
  };

  struct Reader {
    const Task* task;
    Box box;
  };

  std::int64_t moment(const Task& task) const { return &task - program_.tasks().data(); }

  Boxes parts_of(const Placement& placement) const {
    Boxes boxes;
    for (const std::int64_t rank : corners_) boxes.push_back(placement.part(mesh_, rank));
    return boxes;
  }

  void add(Item item, std::vector<int> variables, std::vector<Cost> costs, Lifetime lifetime) {
    if (variables.size() == 2 && variables[0] == variables[1]) {
      const std::size_t domain = options_[variables[0]].size();
      for (std::size_t i = 0; i < domain; ++i) costs[i] = costs[i * domain + i];
      costs.resize(domain);
      variables.pop_back();
    }
    if (std::ranges::all_of(costs, [](const Cost& cost) { return cost.seconds == 0 && cost.bytes == 0; })) return;
    pricing_.items.push_back(item);
    pricing_.problem.terms.push_back({std::move(variables), std::move(costs), lifetime});
  }

  Cost move(const Boxes& held, const Boxes& needed, DType dtype) const {
    Cost cost;
    for (std::size_t i = 0; i < held.size(); ++i) {
      if (needed[i].size() != held[i].size()) continue;  // nothing is needed
      const Traffic traffic = traffic_of(held[i], needed[i], dtype);
      keep_worst(cost, traffic.seconds(speeds_), traffic.result_bytes);
    }
    return cost;
  }

  /// Tasks of one kind that read the same part of a weight share one copy.
  std::int64_t sharers(const Task& task, Value weight) const {
    const std::vector<Reader>& readers = readers_.at({weight, task.node->op});
    return std::ranges::count(readers, std::ranges::find(readers, &task, &Reader::task)->box, &Reader::box);
  }

  double weight_bytes(const Task& task, const Needs& needs) const {
    double bytes = 0;
    for (const auto& [value, box] : needs) {
      if (value->is(Primitive::kConstant) && value.rank() > 0)
        bytes += volume(box) * bits_of(value.dtype()) / 8 / sharers(task, value);
    }
    for (const Graph* region : passes::regions_of(*task.node)) {
      passes::for_each_node(*region, [&](const Node& node) {
        if (node.is(Primitive::kConstant)) bytes += node.attributes.tensor("value").bytes().size();
      });
    }
    return std::ceil(bytes);
  }

  void price_task(const Task& task) {
    const Node& node = *task.node;
    const Rule& rule = rules_[node.id];
    const std::vector<Split>& strategies = options_[task.strategy];
    std::vector<Cost> work(strategies.size());
    std::vector<Cost> weights(strategies.size());
    std::vector<Cost> routing(strategies.size());
    std::map<Value, std::vector<Boxes>> needed;
    for (const Value& source : task.sources) needed[source].assign(strategies.size(), Boxes(corners_.size()));
    for (std::size_t i = 0; i < strategies.size(); ++i) {
      for (std::size_t corner = 0; corner < corners_.size(); ++corner) {
        const Box part = part_of(rule.factors, strategies[i], mesh_, corners_[corner]);
        Needs needs = needs_of(task, part, rules_);
        keep_worst(work[i], compute_seconds(program_, task, part, needs, speeds_), 0);
        keep_worst(weights[i], 0, weight_bytes(task, needs));
        if (rule.is_routed(strategies[i])) {
          const Traffic traffic = traffic_of_routing(node, rule, part, mesh_.parts(strategies[i][rule.route->rows]));
          keep_worst(routing[i], traffic.seconds(speeds_), traffic.result_bytes);
        }
        for (auto& [source, boxes] : needed) boxes[i][corner] = std::move(needs[source]);
      }
    }
    const Lifetime now{moment(task), moment(task)};
    add({Item::Kind::kWork, &task}, {task.strategy}, std::move(work), now);
    add({Item::Kind::kWeights, &task}, {task.strategy}, with_rent(std::move(weights)), {0, end_});
    add({Item::Kind::kRouting, &task}, {task.strategy}, std::move(routing), now);
    for (const auto& [source, boxes] : needed) {
      const Held& held = held_.at(source);
      std::vector<Cost> costs;
      for (const Boxes& had : held.parts) {
        for (const Boxes& wanted : boxes) costs.push_back(move(had, wanted, source.dtype()));
      }
      add({Item::Kind::kFetching, &task, source}, {held.variable, task.strategy}, std::move(costs),
          output_of(node) ? Lifetime{now.first, end_} : now);
    }
  }

  /// A mark's result is a weight, an input or a part of its operand, and so is counted already.
  void price_keeping(const Task& task, Value result, const Held& held, Lifetime lifetime) {
    if (is_mark(*task.node) || in_place_.contains(result)) return;
    std::vector<Cost> costs(held.parts.size());
    for (std::size_t i = 0; i < costs.size(); ++i) {
      for (const Box& box : held.parts[i]) keep_worst(costs[i], 0, volume(box) * size_of(result.dtype()));
    }
    const bool is_trained = overwritten_.contains(result);
    add({is_trained ? Item::Kind::kWeights : Item::Kind::kKeeping, &task, result}, {held.variable},
        is_trained ? with_rent(std::move(costs)) : std::move(costs), lifetime);
  }

  Cost settle(const Placement& produced, Axes partial, const Split& kept, const Boxes& wanted, DType dtype) const {
    const Split between = layout_for_combining(produced, partial, kept, dtype, mesh_);
    const Boxes shares = between == kept ? wanted : parts_of({produced.axes, between});
    Boxes all = shares;
    for (Box& box : all) box.insert(box.begin(), {0, mesh_.parts(partial)});
    const Cost gathering = move(parts_of(stacked(produced, partial, mesh_)), all, dtype);
    const Cost spreading = move(shares, wanted, dtype);
    return {gathering.seconds + spreading.seconds, gathering.bytes};
  }

  void price_result(const Task& task, Value result) {
    const Rule& rule = rules_[task.node->id];
    const std::vector<Factor> axes = rule.axes(result.index());
    const std::vector<Split>& strategies = options_[task.strategy];
    Held produced{task.strategy};
    for (const Split& strategy : strategies)
      produced.parts.push_back(parts_of({axes, rule.layout(result.index(), strategy)}));
    const std::int64_t now = moment(task);
    const std::int64_t last = std::max(now, last_uses_[result]);
    const std::optional<int> variable = program_.layout_variable(result);
    if (!variable) {
      price_keeping(task, result, held_[result] = std::move(produced),
                    result->is(Primitive::kParameter) ? Lifetime{0, end_} : Lifetime{now, last});
      return;
    }
    Held& kept = held_[result] = {*variable};
    for (const Split& layout : options_[*variable]) kept.parts.push_back(parts_of({axes, layout}));
    price_keeping(task, result, produced, {now, now});
    if (last > now) price_keeping(task, result, kept, {now + 1, last});

    std::vector<Cost> costs;
    for (std::size_t i = 0; i < strategies.size(); ++i) {
      const Axes partial = rule.partial(strategies[i]);
      const Placement placement{axes, rule.layout(result.index(), strategies[i])};
      for (std::size_t j = 0; j < kept.parts.size(); ++j) {
        costs.push_back(partial == 0
                            ? move(produced.parts[i], kept.parts[j], result.dtype())
                            : settle(placement, partial, options_[*variable][j], kept.parts[j], result.dtype()));
      }
    }
    add({Item::Kind::kSettling, &task, result}, {task.strategy, *variable}, std::move(costs), {now, now});
  }

  const Program& program_;
  const Rules& rules_;
  const Mesh& mesh_;
  const Options& options_;
  const Speeds& speeds_;
  const Ints corners_;
  const std::int64_t end_;
  std::map<Value, std::int64_t> last_uses_;
  std::set<Value> overwritten_;
  std::set<Value> in_place_;  // they take the memory of those
  std::map<std::pair<Value, const Op*>, std::vector<Reader>> readers_;
  std::map<Value, Held> held_;
  Pricing pricing_;
};

}  // namespace

Pricing price(const Program& program, const Mesh& mesh, const Options& options, const Speeds& speeds) {
  return Pricer(program, mesh, options, speeds).run();
}

}  // namespace kiln::shard
