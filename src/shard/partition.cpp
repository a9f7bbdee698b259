#include "shard/partition.h"

#include <algorithm>
#include <ranges>

#include "ops/ops.h"
#include "ops/ports.h"
#include "ops/random.h"
#include "passes/rewriter.h"
#include "shard/local_nodes.h"
#include "shard/marks.h"

namespace kiln::shard {
namespace {

/// A value of the new graph, and which part it is of one of the old.
struct Piece {
  Value value;
  Box box;
};

class Partitioner {
 public:
  Partitioner(const Plan& plan, std::int64_t rank)
      : plan_(plan),
        program_(*plan.program),
        rules_(program_.rules()),
        mesh_(plan.mesh),
        rank_(rank),
        graph_(program_.graph().sibling()) {}

  Graph run() {
    for (const Task& task : program_.tasks()) {
      const Values results = perform(task);
      graph_.set_origins(task.node->origins);
      for (int i = 0; i < results.size(); ++i) kept_[task.node->result(i)] = settle(task, i, results[i]);
    }
    for (const auto& [name, value, alias] : program_.graph().outputs()) {
      // State that is not overwritten moves on only if all ranks succeed. A copy of a cache would cost too much for
      // that.
      const bool overwrites = !is_state(value) || value->operands[0]->is(Primitive::kScatter);
      graph_.add_output(name, kept_.at(value), overwrites ? alias : std::nullopt);
    }
    return std::move(graph_);
  }

 private:
  std::vector<Box> for_each_rank(const std::function<Box(std::int64_t rank)>& box) const {
    std::vector<Box> boxes;
    for (std::int64_t rank = 0; rank < mesh_.devices(); ++rank) boxes.push_back(box(rank));
    return boxes;
  }

  Value part(const Piece& piece, const Box& box, DType dtype) {
    return is_empty(box) ? ops::full(graph_, {dtype, extents_of(box)}, 0) : crop(piece.value, piece.box, box);
  }

  /// `x` is this rank's part of a value that lies as `held` says. Gives the part that it needs.
  Value redistribute(Value x, const Placement& held, const std::vector<Box>& needs) {
    const ops::Parcels parcels = parcels_for(held, needs, mesh_, rank_);
    if (!parcels.received.empty()) return ops::exchange(x, parcels, extents_of(needs[rank_]));
    if (!parcels.sent.empty()) ops::exchange(x, parcels, Shape(x.rank(), 0));
    return part({x, held.part(mesh_, rank_)}, needs[rank_], x.dtype());
  }

  Value redistribute(Value x, const Placement& held, const Placement& wanted) {
    if (held.layout == wanted.layout) return x;
    return redistribute(x, held, for_each_rank([&](std::int64_t rank) { return wanted.part(mesh_, rank); }));
  }

  /// From what a task's strategy gives to the layout that it is kept in.
  Value settle(const Task& task, int index, Value x) {
    const Rule& rule = rules_[task.node->id];
    const Placement kept = plan_.placement(task.node->result(index), rules_);
    const Placement produced{kept.axes, rule.layout(index, plan_.strategy(task))};
    const Axes partial = rule.partial(plan_.strategy(task));
    if (partial == 0) return redistribute(x, produced, kept);

    const Placement sized{program_.sized_rules()[task.node->id].axes(index), produced.layout};
    const Placement shares{kept.axes,
                           layout_for_combining(sized, partial, kept.layout, task.node->types[0].dtype, mesh_)};
    Placement all = stacked(shares, partial, mesh_);
    all.layout[0] = 0;
    const Value partials = redistribute(ops::expand_dims(x, {0}), stacked(produced, partial, mesh_), all);
    return redistribute(combine(*task.node, partials), shares, kept);
  }

  Local local(const Node& node, const Box& ranges, std::map<Value, Piece>& pieces) {
    Local local{graph_, node, rules_[node.id], ranges};
    graph_.set_origins(node.origins);
    for (std::size_t i = 0; i < node.operands.size(); ++i)
      local.operands.push_back(part(pieces[node.operands[i]], local.operand_box(i), node.operands[i].dtype()));
    return local;
  }

  Values perform(const Task& task) {
    const Node& node = *task.node;
    const Rule& rule = rules_[node.id];
    const Split& strategy = plan_.strategy(task);
    const Box ranges = part_of(rule.factors, strategy, mesh_, rank_);
    const Needs needs = needs_of(task, ranges, rules_);

    std::map<Value, Piece> pieces = fetch(task, needs);
    for (const Node* inlined : std::views::reverse(task.inlined)) {
      if (!needs.contains(inlined->result())) continue;
      const Local piece = local(*inlined, rules_[inlined->id].covering(needs.at(inlined->result())), pieces);
      pieces[inlined->result()] = {compute(piece)[0], piece.result_box()};
    }
    Local own = local(node, ranges, pieces);
    if (rule.is_routed(strategy)) own.owners = mesh_.group(strategy[rule.route->rows], rank_);
    if (node.is(Primitive::kParameter)) {
      const std::string& name = program_.graph().inputs()[graph_.inputs().size()].name;
      return {graph_.add_input(name, {node.types[0].dtype, extents_of(own.result_box())})};
    }
    return is_mark(node) ? Values{unmarked(own)} : compute(own);
  }

  /// Brings this rank what it needs of each source, and serves the others.
  std::map<Value, Piece> fetch(const Task& task, const Needs& own) {
    std::vector<Needs> all;
    std::map<Value, Piece> pieces;
    for (const Value& source : task.sources) {
      const Placement held = plan_.placement(source, rules_);
      const auto box_in = [&](const Needs& needs) {
        return needs.contains(source) ? needs.at(source) : Box(source.rank());
      };
      if (axes_used(held.layout) == 0) {
        pieces[source] = {kept_.at(source), whole(source.shape())};
        continue;
      }
      for (std::int64_t rank = all.size(); rank < mesh_.devices(); ++rank)
        all.push_back(
            needs_of(task, part_of(rules_[task.node->id].factors, plan_.strategy(task), mesh_, rank), rules_));
      graph_.set_origins(source->origins);
      const std::vector<Box> needs = for_each_rank([&](std::int64_t rank) { return box_in(all[rank]); });
      pieces[source] = {redistribute(kept_.at(source), held, needs), box_in(own)};
    }
    return pieces;
  }

  Value unmarked(const Local& mark) const {
    const Attributes& attributes = mark.node.attributes;
    if (!attributes.has("input")) return mark.operands[0];
    ops::State state{static_cast<int>(attributes.integer("input")), attributes.dims("shape")};
    for (std::size_t axis = 0; axis < state.shape.size(); ++axis) {
      if (mark.is_cut(axis)) state.shape[axis] = mark.part[axis].extent();
    }
    return ops::mark_state(mark.operands[0], state);
  }

  const Plan& plan_;
  const Program& program_;
  const Rules& rules_;
  const Mesh& mesh_;
  const std::int64_t rank_;
  Graph graph_;
  std::map<Value, Value> kept_;
};

/// Every rank takes the first one's random bits, so that what is replicated stays the same.
Graph share_entropy(const Graph& graph, std::int64_t rank, std::int64_t ranks) {
  const auto pass = [&](const Graph& region) { return share_entropy(region, rank, ranks); };
  return passes::rewrite(graph, pass, [&](passes::Rewriter& rewriter, const Node& node) {
    Values results = rewriter.copy(node).results();
    if (!ops::is_entropy(node) || ranks == 1) return results;
    const Shape& shape = node.types[0].shape;
    ops::Parcels parcels{.received = {{0, Shape(shape.size()), shape}}};
    for (std::int64_t peer = 0; rank == 0 && peer < ranks; ++peer)
      parcels.sent.push_back({peer, Shape(shape.size()), shape});
    return Values{ops::exchange(results[0], parcels, shape)};
  });
}

}  // namespace

Graph partition(const Plan& plan, std::int64_t rank) {
  return share_entropy(Partitioner(plan, rank).run(), rank, plan.mesh.devices());
}

std::optional<Box> part_of_port(const Plan& plan, Value port, std::int64_t rank) {
  if (plan.program->rules()[port->id].factors.empty()) return std::nullopt;
  return plan.placement(port, plan.program->sized_rules()).part(plan.mesh, rank);
}

bool has_copies(const Plan& plan, Value port) {
  return plan.mesh.parts(axes_used(plan.placement(port, plan.program->rules()).layout)) < plan.mesh.devices();
}

}  // namespace kiln::shard
