// Which values in the body of a loop could be computed for all its iterations at once.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <variant>

#include "ir/graph.h"

namespace kiln::passes {

/// A value that is one row of a table, all of which could be computed before the loop.
struct Row {
  /// An int64 scalar of the body, or a dimension there.
  std::variant<Value, Dim> position;
  Dim rows;
  /// Whether a contraction goes into it.
  bool is_costly = false;
};

class LoopRows {
 public:
  /// `loop` is a while.
  explicit LoopRows(const Node& loop);

  /// Whether it is the same in every iteration.
  bool is_fixed(Value x) const { return change_[x->id] == Change::kNone; }
  /// Null unless it is a row, of a table that the loop goes all the way through.
  const Row* row(Value x) const;
  /// The axis along which a slice moves from one iteration to the next, if there is just one.
  std::optional<std::int64_t> moving_axis(const Node& slice) const;

 private:
  /// From one iteration to the next.
  enum class Change { kNone, kWithCounters, kWithData };

  Change change_of(const Node& node) const;
  Change change_of(const Dim& dim) const;
  Change change_of_input(std::size_t position) const;
  Shape limits() const;
  std::optional<Row> row_taken(const Node& node) const;
  std::optional<Row> row_computed(const Node& node) const;

  const Node& loop_;
  const Graph& body_;
  std::vector<Change> change_;  // by node
  std::map<std::string, Change> symbols_;
  std::map<Value, Row> rows_;
};

}  // namespace kiln::passes
