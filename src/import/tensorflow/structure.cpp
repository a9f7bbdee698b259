// Each operation has a context: the sides and frames that it lies within. It is the deepest among those of its inputs.
#include "import/tensorflow/structure.h"

#include <algorithm>
#include <set>

#include "import/tensorflow/attributes.h"
#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

/// Translating recurses through the nesting.
constexpr int kDeepestContext = 100;

bool is_switch(const Operation& operation) {
  return (operation.kind == "Switch" || operation.kind == "_SwitchN") && operation.inputs.size() == 2;
}

/// Whether its outputs are its first input.
bool passes_on(const Operation& operation) {
  return !operation.inputs.empty() &&
         (is_switch(operation) || operation.kind == "Identity" || operation.kind == "Enter");
}

bool is_loop_merge(const Network& network, const Operation& operation) {
  return operation.kind == "Merge" &&
         std::ranges::any_of(operation.inputs, [&](Edge edge) { return network[edge.from].kind == "NextIteration"; });
}

/// All that `targets` need, in order but for the edges that go back round a loop.
Ids forward_order(const Network& network, const Ids& targets) {
  Ids roots = targets;
  std::set<Id> reached;
  for (Ids pending = targets; !pending.empty();) {
    const Id id = pending.back();
    pending.pop_back();
    if (!reached.insert(id).second) continue;
    if (network[id].kind == "NextIteration") roots.push_back(id);
    std::ranges::copy(network[id].needs(), std::back_inserter(pending));
  }
  return in_order(network, roots, [&](Id id) {
    Ids needs = network[id].needs();
    if (network[id].kind == "Merge")
      std::erase_if(needs, [&](Id from) { return network[from].kind == "NextIteration"; });
    return needs;
  });
}

}  // namespace

Structure::Structure(const Network& network, const Ids& targets) : network_(network), contexts_(network.size()) {
  Ids merges;
  std::map<Context, Ids> exits;
  for (const Id id : forward_order(network, targets)) {
    place(id);
    const Operation& operation = network[id];
    if (operation.kind == "Exit") exits[context_of(operation.inputs[0])].push_back(id);
    if (operation.kind == "Merge" && operation.inputs.size() > 1 && !is_loop_merge(network, operation)) {
      merges.push_back(id);
    }
  }
  group_merges(merges);
  for (const auto& [frame, ends] : exits) {
    Construct& loop = constructs_.emplace_back(ends);
    loop.form = frame_of(ends, walk(ends, loop.captures));
  }
  for (const Construct& construct : constructs_) {
    for (const Id end : construct.ends) ends_[end] = &construct;
  }
}

const Construct* Structure::ended_by(Id id) const {
  const auto found = ends_.find(id);
  return found == ends_.end() ? nullptr : found->second;
}

void Structure::refuse(Id id, const std::string& reason) const {
  unsupported("the control flow at the node ", quote(network_[id].name), " is not supported: ", reason);
}

void Structure::place(Id id) {
  const Operation& operation = network_[id];
  if (is_loop_merge(network_, operation) || (operation.kind == "Merge" && operation.inputs.size() > 1)) {
    contexts_[id] = place_merge(id);
    return;
  }
  Context context = kOutside;
  for (const Edge input : operation.inputs) context = deeper(id, context, context_of(input));
  for (const Id before : operation.after) context = deeper(id, context, contexts_[before]);
  if (operation.kind == "Enter") {
    const std::string& name = attribute_of(*operation.node, "frame_name").s();
    if (!frames_.contains(name)) frames_[name] = add_place(id, {context});
    const Context frame = frames_[name];
    if (is_within(context, frame)) refuse(id, "it enters a loop from inside it");
    places_[frame].parent = deeper(id, places_[frame].parent, context);
    context = frame;
  } else if (operation.kind == "Exit") {
    if (operation.inputs.size() != 1 || context == kOutside || places_[context].selector)
      refuse(id, "it is in no loop");
    context = places_[context].parent;
  }
  contexts_[id] = context;
  if (is_switch(operation) && network_[operation.inputs[1].from].kind != "LoopCond") add_sides(id);
}

Structure::Context Structure::place_merge(Id merge) {
  const Edges& inputs = network_[merge].inputs;
  if (is_loop_merge(network_, network_[merge])) {
    const auto enter = std::ranges::find(inputs, "Enter", [&](Edge edge) { return network_[edge.from].kind; });
    if (inputs.size() != 2 || enter == inputs.end()) refuse(merge, "it does not merge an Enter with a NextIteration");
    return context_of(*enter);
  }
  const Place& first = places_[context_of(inputs[0])];
  std::set<int> sides;
  for (const Edge input : inputs) {
    const Place& own = places_[context_of(input)];
    const bool fits = own.selector && own.selector == first.selector && own.parent == first.parent;
    if (!fits || own.side >= inputs.size() || !sides.insert(own.side).second ||
        sides_by_selector_.contains({own.parent, *own.selector, inputs.size()})) {
      refuse(merge, "its inputs are not the sides of one condition");
    }
  }
  return first.parent;
}

/// Each Switch of a conditional may have its own copy of the selector, so the sides go by the original.
void Structure::add_sides(Id id) {
  const Operation& operation = network_[id];
  Edge selector = operation.inputs[1];
  while (passes_on(network_[selector.from])) selector = network_[selector.from].inputs[0];
  const std::int64_t count = operation.kind == "Switch" ? 2 : attribute_of(*operation.node, "num_outs").i();
  if (count < 1 || count > network_.size()) refuse(id, cat("it has ", count, " sides"));
  for (int side = 0; side < count; ++side) {
    const std::tuple key(contexts_[id], selector, side);
    if (!sides_by_selector_.contains(key)) sides_by_selector_[key] = add_place(id, {contexts_[id], selector, side});
    sides_[id].push_back(sides_by_selector_[key]);
  }
}

Structure::Context Structure::add_place(Id id, const Place& place) {
  int depth = 0;
  for (Context outer = place.parent; outer != kOutside; outer = places_[outer].parent) ++depth;
  if (depth >= kDeepestContext) refuse(id, cat("it is nested more than ", kDeepestContext, " deep"));
  places_.push_back(place);
  return static_cast<Context>(places_.size()) - 1;
}

Structure::Context Structure::deeper(Id id, Context a, Context b) const {
  if (is_within(a, b)) return a;
  if (!is_within(b, a)) refuse(id, "its inputs come from different branches or loops");
  return b;
}

Structure::Context Structure::context_of(Edge edge) const {
  const auto sides = sides_.find(edge.from);
  if (sides == sides_.end()) return contexts_[edge.from];
  if (edge.output >= sides->second.size()) refuse(edge.from, cat("it has no side ", edge.output));
  return sides->second[edge.output];
}

bool Structure::is_within(Context inner, Context outer) const {
  while (inner != outer && inner != kOutside) inner = places_[inner].parent;
  return inner == outer;
}

/// The operations inside the construct that has these ends. Those that it needs from outside go to `captures`.
Ids Structure::walk(const Ids& ends, Ids& captures) const {
  const Context outside = contexts_[ends[0]];
  std::set<Id> reached;
  Ids inside = ends;
  for (std::size_t next = 0; next < inside.size(); ++next) {
    for (const Id id : network_[inside[next]].needs()) {
      if (!reached.insert(id).second) continue;
      // An end that is needed inside becomes a capture, and so shows as a cycle.
      (is_within(outside, contexts_[id]) ? captures : inside).push_back(id);
    }
  }
  return inside;
}

/// Merges whose sides share any work are one conditional, so that the work is done once. To have the same selector is
/// not enough, since one such conditional may feed another.
void Structure::group_merges(const Ids& merges) {
  std::map<Id, Id> leaders;
  const auto leader = [&](Id merge) {
    while (leaders.contains(merge)) merge = leaders[merge];
    return merge;
  };
  std::map<std::pair<Context, Id>, Id> owners;
  for (const Id merge : merges) {
    Ids captures;
    for (const Id id : walk({merge}, captures)) {
      if (passes_on(network_[id]) || network_[id].kind == "Const") continue;
      const Id other = leader(owners.try_emplace({contexts_[merge], id}, merge).first->second);
      if (other != merge) leaders[other] = merge;
    }
  }
  std::map<Id, Ids> groups;
  for (const Id merge : merges) groups[leader(merge)].push_back(merge);
  for (const auto& [last, ends] : groups) {
    Construct& group = constructs_.emplace_back(ends, Ids(), conditional_of(ends));
    walk(ends, group.captures);
  }
}

Conditional Structure::conditional_of(const Ids& merges) const {
  const Edges& first = network_[merges[0]].inputs;
  Conditional conditional{*places_[context_of(first[0])].selector, std::vector<Edges>(first.size())};
  for (const Id merge : merges) {
    const Edges& inputs = network_[merge].inputs;
    if (inputs.size() != first.size() || places_[context_of(inputs[0])].selector != conditional.selector) {
      refuse(merge, "it shares a branch with another condition");
    }
    for (const Edge input : inputs) conditional.sides[places_[context_of(input)].side].push_back(input);
  }
  return conditional;
}

Frame Structure::frame_of(const Ids& exits, const Ids& inside) const {
  const Context context = context_of(network_[exits[0]].inputs[0]);
  Frame frame{};
  int tests = 0;
  for (const Id id : inside) {
    const Operation& operation = network_[id];
    if (contexts_[id] != context) continue;
    if (operation.kind == "LoopCond") {
      frame.test = id;
      ++tests;
    } else if (is_loop_merge(network_, operation)) {
      const int enter = network_[operation.inputs[0].from].kind == "Enter" ? 0 : 1;
      frame.merges.push_back(id);
      frame.initial.push_back(operation.inputs[enter]);
      frame.next.push_back(operation.inputs[1 - enter]);
    }
  }
  if (tests != 1) refuse(exits[0], cat("its loop has ", tests, " conditions"));
  for (const Id exit : exits) {
    Edge edge = network_[exit].inputs[0];
    while (passes_on(network_[edge.from])) edge = network_[edge.from].inputs[0];
    const auto merge = std::ranges::find(frame.merges, edge.from);
    if (merge == frame.merges.end()) refuse(exit, "it gives a value that its loop does not carry");
    frame.leaving.push_back(merge - frame.merges.begin());
  }
  return frame;
}

}  // namespace kiln::tensorflow
