// Nodes are visited last to first, so all the uses of a value are known when its fate is decided.
#include "lower/stages.h"

#include <algorithm>
#include <deque>

#include "ir/uses.h"
#include "lower/access.h"
#include "lower/known.h"
#include "lower/pitch.h"
#include "lower/staging.h"
#include "ops/delegated.h"
#include "ops/separable.h"
#include "ops/stored.h"
#include "support/error.h"

namespace kiln::lower {
namespace {

/// Bounds the size of a kernel's code, which holds a stage's formula many times over.
constexpr int kMostNodesInStage = 96;
/// A plain loop holds its formula only a few times. A random number takes most of this.
constexpr int kMostNodesInPlainStage = 256;
/// OpenCL promises a kernel room for only 64 buffers, and none for symbols besides. So there a node counts once for
/// each buffer that it may bring.
constexpr int kMostNodesOnGpu = 44;
/// Each reshape between two transposes nests the divisions in an offset one deeper, and doubles its size.
constexpr int kMostReshapesOnPath = 5;

/// The way from a stage's root down to a value, which decides the index that the value is read at. Maps keep the index
/// and so are not part of it.
struct Path {
  int stage;
  const Path* parent = nullptr;
  const Node* node = nullptr;
  bool repeats = false;  // some element is read more than once
  int reshapes = 0;
  bool one_to_one = true;  // only reshapes, transposes and crops
  bool cropped = false;
};

/// Whether a stage can have only one such node.
bool is_anchor(const Node& node) {
  return node.is(Primitive::kContract) || node.is(Primitive::kReduce) || node.is(Primitive::kSparseProduct);
}

class Planner {
 public:
  Planner(const Graph& graph, const std::vector<Cache>& caches, bool always_runs, bool fusion, const Target& target)
      : graph_(graph),
        caches_(caches),
        known_(classify(graph, always_runs)),
        cache_views_(cache_views(graph, caches, known_)),
        use_counts_(count_uses(graph)),
        fusion_(fusion),
        target_(target) {}

  Plan run(const Aliases& aliases) {
    for (const Node* node : graph_.nodes()) {
      for (const Dim& symbol : node->defined_symbols()) plan_.late_symbols.insert(symbol.atom()->name);
      if (!node->is(Primitive::kReduce)) continue;
      Value x = node->operands[0];
      summed_.insert(x);
      while (x->is(Primitive::kReshape)) summed_.insert(x = x->operands[0]);
    }
    for (const Graph::Input& input : graph_.inputs()) {
      plan_.places[input.value] = plan_.add_buffer(Buffer::Kind::kInput, input.value.type(), input.value);
    }
    for (const Cache& cache : caches_) place_cache(cache);
    plan_outputs(aliases);
    std::for_each(graph_.nodes().rbegin(), graph_.nodes().rend(), [&](const Node* node) { visit(*node); });

    std::erase_if(steps_, [](const Step& step) { return step.kind == Step::Kind::kKernel && step.stages.empty(); });
    // Sizes that only inputs decide are used before the first step, so they are checked before it too.
    const auto is_early_check = [&](const Step& step) {
      return step.kind == Step::Kind::kEntry && step.node->is(Primitive::kCheck) &&
             std::ranges::none_of(step.node->mentioned_symbols(),
                                  [&](const std::string& name) { return plan_.late_symbols.contains(name); });
    };
    std::copy_if(steps_.rbegin(), steps_.rend(), std::back_inserter(plan_.steps), is_early_check);
    std::remove_copy_if(steps_.rbegin(), steps_.rend(), std::back_inserter(plan_.steps), is_early_check);
    return std::move(plan_);
  }

 private:
  Stage& stage(int index) { return steps_[index].stages[0]; }

  /// Adds a step, before all those so far, that writes `root`.
  const Path* add_stage(Value root, const Place& destination, Step::Kind kind = Step::Kind::kKernel) {
    steps_.push_back({.kind = kind, .stages = {{.root = root, .destination = destination}}});
    return &paths_.emplace_back(Path{.stage = static_cast<int>(steps_.size() - 1)});
  }

  int add_copy(Value value, const Place& destination) {
    const Path* path = add_stage(value, destination);
    use(value, path);
    return path->stage;
  }

  /// A copy that is dropped if the value can be stored there in the first place.
  void offer_slot(Value value, const Place& slot) {
    const int copy = add_copy(value, slot);
    const bool early = plan_.is_early(plan_.buffers[slot.buffer].bytes()) && plan_.is_early(slot.offset);
    if (early || plan_.is_whole(slot, value)) slots_.emplace(value, copy);
  }

  void use(Value value, const Path* path) {
    std::vector<const Path*>& uses = uses_[value];
    if (!std::ranges::count(uses, path)) uses.push_back(path);
  }

  const Path* extend(const Path* path, const Node& node, bool repeats) {
    const bool permutes = node.is(Primitive::kReshape) || node.is(Primitive::kTranspose) || is_crop(node);
    return &paths_.emplace_back(Path{path->stage, path, &node, path->repeats || repeats,
                                     path->reshapes + node.is(Primitive::kReshape), path->one_to_one && permutes,
                                     path->cropped || is_crop(node)});
  }

  void place_cache(const Cache& cache) {
    const Place place{plan_.places.at(cache.versions[0]).buffer, 0, cache.strides()};
    plan_.buffers[place.buffer].type = cache.buffer_type();
    for (const Value& version : cache.versions) plan_.places[version] = place;
  }

  bool is_cache(Value value) const {
    return std::ranges::any_of(caches_,
                               [&](const Cache& cache) { return std::ranges::count(cache.versions, value) > 0; });
  }

  /// An aliased output is made apart and then copied over its input, unless `update_in_place` finds better.
  void plan_outputs(const Aliases& aliases) {
    std::vector<std::pair<Value, Place>> slots;
    for (std::size_t i = 0; i < aliases.size(); ++i) {
      const Value value = graph_.outputs()[i].value;
      if (std::ranges::count(caches_, i, &Cache::output) > 0) {
        plan_.outputs.push_back(plan_.places.at(value).buffer);
        continue;
      }
      if (!aliases[i]) {
        slots.emplace_back(value, plan_.add_buffer(Buffer::Kind::kGiven, value.type()));
        plan_.outputs.push_back(slots.back().second.buffer);
        continue;
      }
      const Value input = graph_.inputs()[*aliases[i]].value;
      plan_.outputs.push_back(plan_.places.at(input).buffer);
      if (value == input) continue;
      updated_.insert(value);
      slots.emplace_back(value, plan_.add_buffer(Buffer::Kind::kTemporary, value.type()));
      const int copy = add_stage(value, plan_.places.at(input))->stage;
      stage(copy).source = slots.back().second;
      steps_[copy].overwrites = true;
    }
    for (const auto& [value, place] : slots) offer_slot(value, place);
  }

  /// Gives a place to a value that is computed here.
  Place place(Value value, bool must_be_dense) {
    const auto slot = slots_.find(value);
    if (slot != slots_.end() && (!must_be_dense || plan_.is_whole(stage(slot->second).destination, value))) {
      const Place taken = stage(slot->second).destination;
      std::erase_if(uses_[value], [&](const Path* path) { return path->stage == slot->second; });
      steps_[slot->second].stages.clear();
      return plan_.places[value] = taken;
    }
    if (ops::is_packed(value.node())) {
      const Packing packing = packing_of(*uses_[value].at(0)->node, target_.vector_bytes / size_of(value.dtype()));
      Place place = plan_.add_buffer(Buffer::Kind::kTemporary, {value.dtype(), {packing.size(value.shape())}}, value);
      place.packing.emplace(packing, value.shape());
      return plan_.places[value] = place;
    }
    if (must_be_dense || !std::ranges::all_of(uses_[value], is_multiplied)) {
      return plan_.places[value] = plan_.add_buffer(Buffer::Kind::kTemporary, value.type(), value);
    }
    const Shape strides = pitched_strides(value.type());
    const Shape room = strides == dense_strides(value.shape()) ? value.shape() : Shape{value.dim(0), strides[0]};
    return plan_.places[value] = {plan_.add_buffer(Buffer::Kind::kTemporary, {value.dtype(), room}, value).buffer, 0,
                                  strides};
  }

  static bool is_multiplied(const Path* path) {
    return path->node &&
           (path->node->is(Primitive::kSlice) ? is_multiplied(path->parent) : path->node->is(Primitive::kContract));
  }

  void visit(const Node& node) {
    const Values results = node.results();
    if (known_[node.id] == Known::kAsWeight) {
      if (!is_needed(results[0])) return;
      plan_.places[results[0]] = plan_.add_buffer(Buffer::Kind::kWeight, node.types[0], results[0]);
    } else if (node.op->factors || is_anchor(node) || node.is(Primitive::kConstant) || node.is(Primitive::kGather)) {
      if (is_needed(results[0])) visit_computed(results[0]);
    } else if (node.is(Primitive::kConcat) || node.is(Primitive::kPad) || node.is(Primitive::kScatter)) {
      if (is_needed(results[0])) visit_assembled(results[0]);
    } else if (node.is(Primitive::kScan)) {
      if (is_needed(results[0])) visit_scan(node);
    } else if (!node.is(Primitive::kParameter)) {
      visit_entry(node);
    }
    for (const Value& result : results) {
      if (!plan_.places.contains(result)) continue;
      for (const Path* path : uses_[result]) stage(path->stage).reads.insert(result);
    }
  }

  bool is_needed(Value value) { return !uses_[value].empty() || dense_.contains(value) || is_cache(value); }

  /// A value whose elements can be computed one at a time.
  void visit_computed(Value value) {
    std::vector<const Path*> paths = uses_[value];
    const bool is_staged = staged_.contains(value) && known_[value->id] != Known::kUnpacked;
    if (dense_.contains(value) || is_staged || !can_inline(value)) {
      paths = {add_stage(value, place(value, dense_.contains(value)))};
      stage(paths[0]->stage).defines_root = true;
    }
    for (const Path* path : paths) {
      if (!value->op->is_view()) sizes_[path->stage] += target_.gpu ? std::max<int>(value->operands.size(), 2) - 1 : 1;
      use_operands(value.node(), path);
    }
  }

  bool can_inline(Value value) {
    const std::vector<const Path*>& uses = uses_[value];
    if (ops::is_packed(value.node())) return false;
    // An update reads and writes along its own rows, so it could not turn this over in registers.
    const auto updates = [&](const Path* path) {
      return stage(path->stage).is_elementwise() && updated_.contains(stage(path->stage).root);
    };
    if (std::ranges::all_of(uses, updates) && turns_over(value)) return false;
    if (value->is(Primitive::kReshape)) {
      return std::ranges::all_of(uses, [](const Path* path) { return path->reshapes < kMostReshapesOnPath; });
    }
    if (value->op->is_view() || known_[value->id] == Known::kByFormula) return true;
    if (known_[value->id] == Known::kUnpacked) return true;
    if (fusion_ && cache_views_.contains(value)) return true;
    if (!fusion_) return false;
    if (is_widening(value) && std::ranges::all_of(uses, [&](const Path* path) { return samples(value, path); }))
      return true;
    if (uses.size() > 1)
      return is_normalized(value) && std::ranges::all_of(uses, [&](const Path* path) { return has_room(value, path); });
    if (!has_room(value, uses[0])) return false;
    const Stage& user = stage(uses[0]->stage);
    if (!is_anchor(value.node())) return !user.anchor || !is_epilogue(value);
    if (uses[0]->cropped && !ops::is_separable(value.node())) return false;
    return uses[0]->one_to_one && !user.anchor && keeps_columns(value, views_along(uses[0]));
  }

  bool is_full(int stage, int most) { return sizes_[stage] >= (target_.gpu ? kMostNodesOnGpu : most); }

  /// Whether the stage of `path` could compute `value`, and would do so once for each element.
  bool has_room(Value value, const Path* path) {
    const bool is_tiled = is_anchor(value.node()) || !stage(path->stage).is_elementwise();
    const int most = is_tiled ? kMostNodesInStage : kMostNodesInPlainStage;
    return !path->repeats && !is_full(path->stage, most) && !would_pass_scatter(value, path->stage);
  }

  /// Whether `value` only shifts or scales, by something smaller, a tensor that a reduction reads too. That tensor is
  /// stored anyway, so each of several readers had better compute this for itself.
  bool is_normalized(Value value) const {
    if (!value->is(Function::kSub) && !value->is(Function::kMul)) return false;
    const Value x = value->operands[0];
    if (!value->operands[1]->is(Primitive::kBroadcast) || use_counts_[x->id] < 2) return false;
    return value->is(Function::kSub) ? summed_.contains(x) : x->is(Function::kSub) && is_normalized(x);
  }

  /// Whether `path` picks elements of `value` for an elementwise stage, and is not known to take each several times.
  bool samples(Value value, const Path* path) {
    const Stage& user = stage(path->stage);
    if (!user.is_elementwise() || is_full(path->stage, kMostNodesInStage) || would_pass_scatter(value, path->stage))
      return false;
    const auto repeats = [](const Node* node) {
      return node->is(Primitive::kBroadcast) || node->is(Primitive::kWindow);
    };
    const bool grows = provably_at_most(2 * product(value.shape()), product(user.root.shape()));
    return path->parent && !grows && std::ranges::none_of(views_along(path), repeats);
  }

  /// Whether `value` is a map that a contraction could apply to its results, and store nothing else. One that narrows
  /// them is, however long the way: it is the smaller to store.
  bool is_epilogue(Value value, int maps = 1) const {
    return maps > 0 && value->is(Primitive::kMap) && std::ranges::any_of(value->operands, [&](Value operand) {
             if (use_counts_[operand->id] != 1 || known_[operand->id] == Known::kAsWeight) return false;
             const bool narrows = size_of(value.dtype()) < size_of(operand.dtype());
             return operand->is(Primitive::kContract) || is_epilogue(operand, narrows ? kMostNodesInStage : maps - 1);
           });
  }

  /// Reading a table after its scatter, and not before, would force a copy of it.
  bool would_pass_scatter(Value value, int later_stage) const {
    return std::ranges::any_of(value->operands, [&](Value operand) {
      while (operand->op->is_view()) operand = operand->operands[0];
      const auto scatter = scatters_.find(operand);
      return scatter != scatters_.end() && later_stage < scatter->second;
    });
  }

  static std::vector<const Node*> views_along(const Path* path) {
    std::vector<const Node*> views;
    for (; path->parent; path = path->parent) views.push_back(path->node);
    return views;
  }

  void use_operands(const Node& node, const Path* path) {
    for (const Value& view : views_to_stage(node)) {
      if (!cache_views_.contains(view) && !target_.gpu) staged_.insert(view);
    }
    if (node.is(Primitive::kGather)) {
      const bool slices = product(node.types[0].shape) != product(node.operands[1].shape());

      use(node.operands[0], extend(path, node, true));
      const Path* indices = extend(path, node, slices);
      for (std::size_t i = 1; i < node.operands.size(); ++i) use(node.operands[i], indices);
      return;
    }
    if (is_anchor(node)) {
      stage(path->stage).anchor = node.result();
      stage(path->stage).views = views_along(path);
    }

    if (!node.is(Primitive::kMap)) {
      path = extend(path, node,
                    node.is(Primitive::kBroadcast) || node.is(Primitive::kWindow) ||
                        (is_anchor(node) && !node.is(Primitive::kReduce)));
    }
    for (const Value& operand : node.operands) use(operand, path);
  }

  /// A value that is written in parts.
  void visit_assembled(Value value) {
    const Node& node = value.node();
    // A cache's first operand is the version before it, which is in place already.
    const bool in_place = is_cache(value);
    const Place whole =
        in_place ? plan_.places.at(value) : place(value, dense_.contains(value) || !node.is(Primitive::kConcat));
    Place slot = whole;
    if (node.is(Primitive::kConcat)) {
      const std::int64_t axis = node.attributes.integer("axis");
      for (const Value& part : node.operands) {
        if (!in_place || &part != node.operands.data()) offer_slot(part, slot);
        slot.offset = slot.offset + part.dim(axis) * slot.strides[axis];
      }
    } else if (node.is(Primitive::kPad)) {
      const Path* halo = add_stage(node.operands[1], whole, Step::Kind::kHalo);
      steps_[halo->stage].node = &node;
      use(node.operands[1], extend(halo, node, true));
      slot.offset = whole.offset_of(node.attributes.dims("before"));
      offer_slot(node.operands[0], slot);
    } else {
      // What the updates are computed from may be the table, which they overwrite: so they count as read many times.
      const Path* update = add_stage(node.operands[1], whole);
      stage(update->stage).scatter = &node;
      scatters_.emplace(node.operands[0], update->stage);
      steps_[update->stage].overwrites = true;
      const Path* path = extend(update, node, true);
      for (std::size_t i = 1; i < node.operands.size(); ++i) use(node.operands[i], path);
      if (!in_place) add_copy(node.operands[0], whole);
    }
  }

  void visit_scan(const Node& node) {
    const Path* path = add_stage(node.operands[0], place(node.result(), dense_.contains(node.result())));
    stage(path->stage).scan = &node;
    use(node.operands[0], extend(path, node, false));
  }

  void visit_entry(const Node& node) {
    if (node.is(Primitive::kNone)) bug("the composite ", node.op->name, " has reached lowering");
    for (const Value& result : node.results()) {
      if (ops::is_delegated(node)) {
        place(result, true);
        continue;
      }
      // A compact has room for every position, since it finds its size as it writes.
      plan_.places[result] = node.is(Primitive::kCompact) ? plan_.add_buffer(Buffer::Kind::kTemporary,
                                                                             {result.dtype(), node.operands[0].shape()})
                                                          : plan_.add_buffer(Buffer::Kind::kReceived, result.type());
    }
    const std::size_t step = steps_.size();
    steps_.push_back({.kind = Step::Kind::kEntry, .node = &node});
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      if (node.is(Primitive::kWhile) && i >= 1 && i <= node.types.size()) {
        const Place first = plan_.add_buffer(Buffer::Kind::kGiven, node.operands[i].type());
        steps_[step].carried.push_back(first.buffer);
        add_copy(node.operands[i], first);
      } else {
        dense_.insert(node.operands[i]);
      }
    }
  }

  const Graph& graph_;
  const std::vector<Cache>& caches_;
  const std::vector<Known> known_;
  const std::set<Value> cache_views_;
  const std::vector<int> use_counts_;
  const bool fusion_;
  const Target& target_;
  Plan plan_;
  std::vector<Step> steps_;  // last first; a copy that was dropped has no stages
  std::deque<Path> paths_;
  std::map<Value, std::vector<const Path*>> uses_;
  std::map<Value, int> slots_;     // the copy whose destination a value may take
  std::map<Value, int> scatters_;  // the last stage that updates a table
  std::map<int, int> sizes_;       // how many nodes each stage computes
  std::set<Value> dense_;          // must have a whole buffer
  std::set<Value> summed_;         // by a reduction
  std::set<Value> updated_;        // outputs that overwrite an input
  std::set<Value> staged_;         // views that are better stored
};

}  // namespace

Plan form_stages(const Graph& graph, const Aliases& aliases, const std::vector<Cache>& caches, bool always_runs,
                 bool fusion, const Target& target) {
  return Planner(graph, caches, always_runs, fusion, target).run(aliases);
}

}  // namespace kiln::lower
