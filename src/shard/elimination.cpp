#include "shard/elimination.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace kiln::shard {
namespace {

/// Shared between the variables, this bounds the entries of all tables, and so the time of an elimination.
constexpr double kEntries = 1 << 29;
constexpr double kLargestTable = 1 << 20;

}  // namespace

std::vector<int> elimination_order(const Problem& problem) {
  const std::vector<int>& domains = problem.domains;
  std::vector<std::set<int>> neighbours(domains.size());
  for (const Term& term : problem.terms) {
    const int a = term.variables.front();
    const int b = term.variables.back();
    if (a == b || domains[a] == 1 || domains[b] == 1) continue;
    neighbours[a].insert(b);
    neighbours[b].insert(a);
  }
  // The one that leaves the smallest table goes next. Products that are too large to matter are all infinite.
  std::vector<double> sizes(domains.size());
  std::set<std::pair<double, int>> waiting;
  const auto enqueue = [&](int variable) {
    waiting.erase({sizes[variable], variable});
    sizes[variable] = 1;
    for (const int other : neighbours[variable]) sizes[variable] *= domains[other];
    waiting.emplace(sizes[variable], variable);
  };
  for (int variable = 0; variable < domains.size(); ++variable) {
    if (domains[variable] > 1) enqueue(variable);
  }
  std::vector<int> order;
  while (!waiting.empty()) {
    const int variable = order.emplace_back(waiting.extract(waiting.begin()).value().second);
    for (const int other : neighbours[variable]) {
      neighbours[other].insert(neighbours[variable].begin(), neighbours[variable].end());
      neighbours[other].erase(other);
      neighbours[other].erase(variable);
      enqueue(other);
    }
  }
  return order;
}

Elimination::Elimination(const Problem& problem, const std::vector<int>& order, const std::vector<double>& prices)
    : problem_(problem),
      order_(order),
      positions_(problem.domains.size()),
      largest_table_(std::min(kLargestTable, kEntries / (order.size() + 1))),
      buckets_(problem.domains.size()),
      messages_(problem.domains.size()),
      constants_(problem.domains.size()) {
  for (std::size_t i = 0; i < order.size(); ++i) positions_[order[i]] = i;
  for (std::size_t i = 0; i < problem.terms.size(); ++i) {
    const Term& term = problem.terms[i];
    Table table{term.variables, std::vector<double>(term.costs.size())};
    std::erase_if(table.variables, [&](int variable) { return problem.domains[variable] == 1; });
    const bool turns = table.variables.size() == 2 && positions_[table.variables[0]] < positions_[table.variables[1]];
    const std::size_t columns = turns ? problem.domains[table.variables[1]] : 1;
    if (turns) std::swap(table.variables[0], table.variables[1]);
    for (std::size_t j = 0; j < term.costs.size(); ++j) {
      const std::size_t place = j % columns * (term.costs.size() / columns) + j / columns;
      table.values[place] = term.costs[j].seconds + prices[i] * term.costs[j].bytes;
    }
    add(std::move(table));
  }
  for (const int variable : order) eliminate(variable);
}

void Elimination::add(Table table) {
  if (table.variables.empty()) {
    bound_ += table.values[0];
  } else {
    buckets_[table.variables.back()].push_back(std::move(table));
  }
}

std::vector<int> Elimination::merged(const std::vector<int>& a, const std::vector<int>& b) const {
  std::vector<int> all;
  std::ranges::set_union(a, b, std::back_inserter(all), [&](int x, int y) { return positions_[x] > positions_[y]; });
  return all;
}

double Elimination::size_of(const std::vector<int>& variables) const {
  double size = 1;
  for (const int variable : variables) size *= problem_.domains[variable];
  return size;
}

template <typename Visit>
void Elimination::for_each_row(const Tables& tables, const std::vector<int>& variables, const Visit& visit) const {
  const std::size_t outer = variables.size() - 1;
  std::vector<std::int64_t> strides(outer * tables.size());
  std::vector<const double*> rows;
  for (const Table* table : tables) {
    std::int64_t stride = table->values.size();
    for (const int variable : table->variables) {
      stride /= problem_.domains[variable];
      const std::size_t axis = std::ranges::find(variables, variable) - variables.begin();
      if (axis < outer) strides[axis * tables.size() + rows.size()] = stride;
    }
    rows.push_back(table->values.data());
  }
  std::vector<int> counters(outer);
  std::vector<double> sums(problem_.domains[variables.back()]);
  while (true) {
    std::copy_n(rows[0], sums.size(), sums.begin());
    for (std::size_t t = 1; t < rows.size(); ++t)
      std::transform(sums.begin(), sums.end(), rows[t], sums.begin(), std::plus());
    visit(sums);
    for (std::size_t axis = outer;;) {
      if (axis-- == 0) return;
      const bool wraps = ++counters[axis] == problem_.domains[variables[axis]];
      const std::int64_t step = wraps ? 1 - counters[axis] : 1;
      for (std::size_t t = 0; t < rows.size(); ++t) rows[t] += step * strides[axis * tables.size() + t];
      if (!wraps) break;
      counters[axis] = 0;
    }
  }
}

void Elimination::eliminate(int variable) {
  struct Group {
    std::vector<int> variables;
    Tables tables;
  };
  std::vector<Table>& bucket = buckets_[variable];
  Tables largest_first;
  for (const Table& table : bucket) largest_first.push_back(&table);
  std::ranges::sort(largest_first, {}, [](const Table* table) { return std::pair(-std::ssize(table->values), table); });
  std::vector<Group> groups;
  for (const Table* table : largest_first) {
    auto group = std::ranges::find_if(groups, [&](const Group& it) {
      return size_of(merged(it.variables, table->variables)) <= std::max(largest_table_, size_of(it.variables));
    });
    if (group == groups.end()) group = groups.emplace(group);
    group->variables = merged(group->variables, table->variables);
    group->tables.push_back(table);
  }

  // Groups that agree on what each value costs at best choose more alike. The shifts add up to nothing.
  const std::size_t domain = problem_.domains[variable];
  std::vector<Table> shifts(groups.size() > 1 ? groups.size() : 0, {{variable}, std::vector<double>(domain, INFINITY)});
  std::vector<double> mean(domain);
  for (std::size_t g = 0; g < shifts.size(); ++g) {
    std::vector<double>& least = shifts[g].values;
    for_each_row(groups[g].tables, groups[g].variables, [&](const std::vector<double>& row) {
      for (std::size_t x = 0; x < domain; ++x) least[x] = std::min(least[x], row[x]);
    });
    for (std::size_t x = 0; x < domain; ++x) mean[x] += least[x] / groups.size();
  }
  for (std::size_t g = 0; g < shifts.size(); ++g) {
    std::ranges::transform(mean, shifts[g].values, shifts[g].values.begin(), std::minus());
    groups[g].tables.push_back(&shifts[g]);
  }

  for (const auto& [variables, tables] : groups) {
    Table message{{variables.begin(), variables.end() - 1}};
    message.values.reserve(size_of(message.variables));
    for_each_row(tables, variables,
                 [&](const std::vector<double>& row) { message.values.push_back(std::ranges::min(row)); });
    if (message.variables.empty()) {
      constants_[variable] += message.values[0];
    } else {
      messages_[variable].emplace_back(message.variables.back(), buckets_[message.variables.back()].size());
    }
    add(std::move(message));
  }
}

std::vector<double> Elimination::regrets(int variable, const Choice& choice) const {
  const auto position_in = [&](const Table& table) {
    std::size_t position = 0;
    for (const int each : table.variables)
      position = position * problem_.domains[each] + (each == variable ? 0 : choice[each]);
    return position;
  };
  double promised = constants_[variable];
  for (const auto& [bucket, number] : messages_[variable]) {
    const Table& message = buckets_[bucket][number];
    promised += message.values[position_in(message)];
  }
  std::vector<double> extra(problem_.domains[variable], -promised);
  for (const Table& table : buckets_[variable])
    std::transform(extra.begin(), extra.end(), table.values.begin() + position_in(table), extra.begin(), std::plus());
  return extra;
}

Choice Elimination::promising() const {
  Choice choice(problem_.domains.size());
  for (const int variable : std::views::reverse(order_)) {
    const std::vector<double> extra = regrets(variable, choice);
    choice[variable] = std::ranges::min_element(extra) - extra.begin();
  }
  return choice;
}

bool Elimination::walk(double limit, std::int64_t steps, const std::function<double(const Choice&)>& visit) const {
  struct Branch {
    std::size_t depth;
    int value;
    double bound;
  };
  Choice choice(problem_.domains.size());
  const auto variable_at = [&](std::size_t depth) { return order_[order_.size() - depth]; };
  for (std::vector<Branch> pending{{0, 0, bound_}}; !pending.empty();) {
    const Branch branch = pending.back();
    pending.pop_back();
    if (branch.bound >= limit) continue;
    if (steps < 0) return false;
    if (branch.depth > 0) choice[variable_at(branch.depth)] = branch.value;
    if (branch.depth == order_.size()) {
      limit = visit(choice);
      steps -= problem_.terms.size();
      continue;
    }
    const std::vector<double> extra = regrets(variable_at(branch.depth + 1), choice);
    for (int value = 0; value < extra.size(); ++value)
      pending.push_back({branch.depth + 1, value, branch.bound + extra[value]});
    std::ranges::sort(pending.end() - extra.size(), pending.end(), {},
                      [](const Branch& it) { return std::pair(-it.bound, -it.value); });
    steps -= extra.size();
  }
  return true;
}

}  // namespace kiln::shard
