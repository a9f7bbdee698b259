#include "ir/estimates.h"

#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace kiln {
namespace {

/// Large enough to fill vectors and tiles, as a length would, and yet a believable batch.
constexpr double kTypicalSymbol = 96;
constexpr double kModestSymbol = 2;

double estimate(const Dim& dim, double symbol);

double estimate(const Atom& atom, double symbol) {
  if (atom.kind == Atom::Kind::kSymbol) return symbol;
  const double first = estimate(atom.first, symbol);
  const double second = estimate(atom.second, symbol);
  switch (atom.kind) {
    case Atom::Kind::kFloorDiv: return std::floor(first / std::max(second, 1.0));
    case Atom::Kind::kMin: return std::min(first, second);
    case Atom::Kind::kMax: return std::max(first, second);
    default: return 0;
  }
}

double estimate(const Dim& dim, double symbol) {
  double total = dim.constant_term();
  for (const Dim::Term& term : dim.terms()) {
    double part = term.coefficient;
    for (const auto& atom : term.atoms) part *= estimate(*atom, symbol);
    total += part;
  }
  return total;
}

}  // namespace

double typical(const Dim& dim) { return std::max(std::abs(estimate(dim, kTypicalSymbol)), 1.0); }
double modest(const Dim& dim) { return std::max(std::abs(estimate(dim, kModestSymbol)), 1.0); }
double least(const Dim& dim) { return std::max(std::abs(estimate(dim, 1)), 1.0); }

std::string known_sizes(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const Dim& dim : shape) sizes.push_back(dim.is_constant() ? to_string(dim) : "?");
  return to_string(sizes);
}

}  // namespace kiln
