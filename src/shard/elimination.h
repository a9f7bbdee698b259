// Minimising a sum of tables by eliminating one variable at a time (Dechter's buckets).
//
// A chain or a tree is solved exactly, in linear time. Where a table would grow too large, its bucket is split and each
// part is minimised by itself. The result is then a lower bound, which still guides a search.
#pragma once

#include <functional>

#include "shard/problem.h"

namespace kiln::shard {

/// An order of elimination that keeps tables small. It leaves out the variables that have one value.
std::vector<int> elimination_order(const Problem& problem);

class Elimination {
 public:
  /// Of the seconds, plus the bytes of each term at its price in seconds.
  Elimination(const Problem& problem, const std::vector<int>& order, const std::vector<double>& prices);

  /// No choice has a smaller sum.
  double bound() const { return bound_; }

  /// Shows `visit` the choices whose sums may be under a limit, the most promising first. It gives the next limit. The
  /// walk stops early, and gives false, once it has spent `steps`, of which a visit takes one for each term.
  bool walk(double limit, std::int64_t steps, const std::function<double(const Choice&)>& visit) const;
  /// The first that a walk would show. It is the best, unless a bucket was split.
  Choice promising() const;

 private:
  /// Its last variable is the first to be eliminated.
  struct Table {
    std::vector<int> variables;
    std::vector<double> values;
  };
  using Tables = std::vector<const Table*>;

  void add(Table table);
  void eliminate(int variable);
  std::vector<int> merged(const std::vector<int>& a, const std::vector<int>& b) const;
  double size_of(const std::vector<int>& variables) const;
  /// Shows `visit` the sum of `tables` along the last of `variables`, for each value of the others.
  template <typename Visit>
  void for_each_row(const Tables& tables, const std::vector<int>& variables, const Visit& visit) const;
  /// What each value of `variable` adds to the bound, given those of the variables that were eliminated later.
  std::vector<double> regrets(int variable, const Choice& choice) const;

  const Problem& problem_;
  const std::vector<int>& order_;
  std::vector<int> positions_;  // in the order
  double largest_table_;
  std::vector<std::vector<Table>> buckets_;
  /// For each variable, the tables that its elimination added to later buckets, and the constant that it left.
  std::vector<std::vector<std::pair<int, int>>> messages_;
  std::vector<double> constants_;
  double bound_ = 0;
};

}  // namespace kiln::shard
