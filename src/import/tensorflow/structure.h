// Control flow of version 1, whose branches and loops lie flat in the graph.
//
// A Switch sends a value down one of its sides, and a Merge gives whichever arrives. An Enter takes a value into a
// loop's frame, where it goes from a Merge through a Switch either to an Exit, or to a NextIteration and round again.
#pragma once

#include <deque>
#include <variant>

#include "import/tensorflow/network.h"

namespace kiln::tensorflow {

struct Conditional {
  /// A bool, or the number of a side.
  Edge selector;
  /// For each side, from false to true, the input that it gives to each of the merges.
  std::vector<Edges> sides;
};

struct Frame {
  /// Its LoopCond.
  Id test;
  /// For each value that it carries.
  Ids merges;
  Edges initial;
  Edges next;
  /// For each of the exits, which of those it gives.
  std::vector<std::size_t> leaving;
};

/// A conditional or a loop, which is translated as a whole.
struct Construct {
  /// The Merge nodes of a conditional, or the Exit nodes of a loop.
  Ids ends;
  /// The operations outside it that it needs.
  Ids captures;
  std::variant<Conditional, Frame> form;
};

/// The constructs among the operations that `targets` need.
class Structure {
 public:
  Structure(const Network& network, const Ids& targets);

  /// Null unless `id` is one of the ends of a construct.
  const Construct* ended_by(Id id) const;
  /// Whether a tensor exists only inside a branch or a loop.
  bool is_inside(Edge edge) const { return context_of(edge) != kOutside; }

 private:
  using Context = int;
  static constexpr Context kOutside = 0;

  /// One side of a conditional, or else a frame.
  struct Place {
    Context parent;
    std::optional<Edge> selector;
    int side = 0;
  };

  void place(Id id);
  Context place_merge(Id merge);
  void add_sides(Id id);
  Context add_place(Id id, const Place& place);
  Context deeper(Id id, Context a, Context b) const;
  Context context_of(Edge edge) const;
  bool is_within(Context inner, Context outer) const;

  Ids walk(const Ids& ends, Ids& captures) const;
  void group_merges(const Ids& merges);
  Conditional conditional_of(const Ids& merges) const;
  Frame frame_of(const Ids& exits, const Ids& inside) const;
  [[noreturn]] void refuse(Id id, const std::string& reason) const;

  const Network& network_;
  std::vector<Place> places_{Place{kOutside}};
  std::map<std::tuple<Context, Edge, int>, Context> sides_by_selector_;
  std::map<std::string, Context> frames_;
  std::vector<Context> contexts_;             // by operation
  std::map<Id, std::vector<Context>> sides_;  // by the Switch of a conditional
  std::deque<Construct> constructs_;
  std::unordered_map<Id, const Construct*> ends_;
};

}  // namespace kiln::tensorflow
