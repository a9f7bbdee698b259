#include "lower/access.h"

#include <algorithm>
#include <cmath>

#include "ops/views.h"

namespace kiln::lower {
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

Element through_view(const Element& element) {
  return {element.value->operands[0], element.value->factors().index(0, element.index)};
}

Element seen_by(const Node& view, const Element& element) {
  const Value result = view.result();
  if (view.is(Primitive::kTranspose)) {
    return {result, ops::permuted(element.index, view.attributes.integers("permutation"))};
  }
  return {result, unflatten(flatten(element.index, element.value.shape()), result.shape())};
}

Stride stride_along(const Dim& offset, const Dim& variable, std::int64_t lanes) {
  if (lanes == 1 || !mentions(offset, variable)) return Stride::kNone;
  std::optional<Dim> step = slope(offset, variable);
  if (step && !step->is_constant() && provably_at_most(0, *step) && provably_at_most(*step, 1))
    return Stride::kNoneOrUnit;
  if (!step) {
    // The offset jumps, but perhaps only between vectors, as it does from one attention head to the next.
    const Dim lane = Dim::variable(-1, lanes);
    const Dim vector = Dim::variable(-2, ceil_div(variable.atom()->first, lanes));
    step = slope(substitute(offset, variable, vector * lanes + lane), lane);
  }
  if (step == 0) return Stride::kNone;
  return step == 1 ? Stride::kUnit : Stride::kIrregular;
}

std::int64_t column_axis(const Shape& shape) {
  std::int64_t axis = std::ssize(shape) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

double typical(const Dim& dim) { return std::max(std::abs(estimate(dim, kTypicalSymbol)), 1.0); }
double modest(const Dim& dim) { return std::max(std::abs(estimate(dim, kModestSymbol)), 1.0); }

}  // namespace kiln::lower
