// Bounds of dimensions, and the operations that simplify by them: division, min and max.
#include <algorithm>
#include <numeric>

#include "ir/dim.h"
#include "support/error.h"

namespace kiln {
namespace {

using Term = Dim::Term;
using AtomPointer = std::shared_ptr<const Atom>;

/// A proof removes one atom at each step and may try two bounds for it. Index expressions need fewer than ten steps.
constexpr int kProofSteps = 64;

bool is_unbounded(std::int64_t end) { return end == INT64_MIN || end == INT64_MAX; }
std::int64_t saturate(__int128 value) { return std::clamp<__int128>(value, INT64_MIN, INT64_MAX); }

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  if (b == -1) return (-Dim(a)).value();  // fails where the division would trap
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

Interval operator+(Interval a, Interval b) {
  return {a.lower == INT64_MIN || b.lower == INT64_MIN ? INT64_MIN : saturate(__int128{a.lower} + b.lower),
          a.upper == INT64_MAX || b.upper == INT64_MAX ? INT64_MAX : saturate(__int128{a.upper} + b.upper)};
}

Interval operator*(Interval a, Interval b) {
  const auto times = [](std::int64_t x, std::int64_t y) {
    return saturate(__int128{x} * y * (is_unbounded(x) != is_unbounded(y) ? 2 : 1));
  };
  const auto [lower, upper] =
      std::minmax({times(a.lower, b.lower), times(a.lower, b.upper), times(a.upper, b.lower), times(a.upper, b.upper)});
  return {lower, upper};
}

Dim make_atom(Atom::Kind kind, const Dim& first, const Dim& second, Interval range) {
  Atom atom{.kind = kind, .first = first, .second = second, .range = range};
  for (const Dim& operand : {first, second}) {
    for (const Term& term : operand.terms()) {
      for (const AtomPointer& inner : term.atoms) atom.depth = std::max(atom.depth, inner->depth + 1);
    }
  }
  return Dim(std::make_shared<Atom>(std::move(atom)));
}

/// `term / divisor`, if that is a term.
std::optional<Term> divide(Term term, const Term& divisor) {
  if (__int128{term.coefficient} % divisor.coefficient != 0) return std::nullopt;
  term.coefficient = floor_quotient(term.coefficient, divisor.coefficient);
  for (const AtomPointer& atom : divisor.atoms) {
    const auto found = std::ranges::find_if(term.atoms, [&](const AtomPointer& own) { return *own <=> *atom == 0; });
    if (found == term.atoms.end()) return std::nullopt;
    term.atoms.erase(found);
  }
  return term;
}

/// `dividend = quotient * divisor + remainder`
struct Division {
  Dim quotient;
  Dim remainder;
};

Division long_division(const Dim& dividend, const Dim& divisor) {
  const Term leading = divisor.is_constant() ? Term{divisor.value(), {}} : divisor.terms()[0];
  Division result{0, dividend};
  for (std::size_t next = 0; next < result.remainder.terms().size();) {
    if (const std::optional<Term> term = divide(result.remainder.terms()[next], leading)) {
      const Dim part = Dim::sum({*term});
      result = {result.quotient + part, result.remainder - part * divisor};
    } else {
      ++next;
    }
  }
  if (!divisor.is_constant()) return result;
  const std::int64_t whole = floor_quotient(result.remainder.constant_term(), divisor.value());
  return {result.quotient + whole, result.remainder - divisor * whole};
}

/// Proves `dim >= 0` by replacing its outermost atom with a bound, until intervals decide.
class Prover {
 public:
  bool nonnegative(const Dim& dim) {
    const Interval range = range_of(dim);
    if (range.lower >= 0) return true;
    if (range.upper < 0 || --steps_ < 0) return false;

    AtomPointer outermost;
    for (const Term& term : dim.terms()) {
      for (const AtomPointer& atom : term.atoms) {
        if (!outermost || atom->depth > outermost->depth) outermost = atom;
      }
    }
    const auto [factor, rest] = long_division(dim, Dim(outermost));
    if (nonnegative(factor)) return from_below(*outermost, factor, rest);
    return nonnegative(-factor) && from_above(*outermost, -factor, rest);
  }

 private:
  /// `rest + factor * atom >= 0`
  bool from_below(const Atom& atom, const Dim& factor, const Dim& rest) {
    const auto with = [&](const Dim& bound) { return nonnegative(rest + factor * bound); };
    if (atom.kind == Atom::Kind::kMin) return with(atom.first) && with(atom.second);
    if (atom.kind == Atom::Kind::kMax) return with(atom.first) || with(atom.second);
    if (atom.kind == Atom::Kind::kFloorDiv) {
      const std::optional<Dim> multiple = exact_div(factor, atom.second);
      if (multiple && nonnegative(rest + *multiple * (atom.first - atom.second + 1))) return true;
      if (factor == 1 && nonnegative(atom.first + rest * atom.second)) return true;
    }
    return !is_unbounded(atom.range.lower) && with(atom.range.lower);
  }

  /// `rest - factor * atom >= 0`
  bool from_above(const Atom& atom, const Dim& factor, const Dim& rest) {
    const auto with = [&](const Dim& bound) { return nonnegative(rest - factor * bound); };
    if (atom.kind == Atom::Kind::kSymbol) return false;
    if (atom.kind == Atom::Kind::kVariable) return with(atom.first - 1);
    if (atom.kind == Atom::Kind::kMin) return with(atom.first) || with(atom.second);
    if (atom.kind == Atom::Kind::kMax) return with(atom.first) && with(atom.second);
    if (const std::optional<Dim> multiple = exact_div(factor, atom.second)) {
      if (nonnegative(rest - *multiple * atom.first)) return true;
    }
    const auto [limit, spare] = long_division(rest, factor);
    return nonnegative(spare) && nonnegative((limit + 1) * atom.second - 1 - atom.first);
  }

  int steps_ = kProofSteps;
};

bool provably_below(const Dim& dim, const Dim& limit) {
  return provably_at_most(0, dim) && provably_at_most(dim + 1, limit);
}

/// The greatest term that divides both `term` and every term of `dim`.
Term common_factor(const Term& term, const Dim& dim) {
  Term common{std::gcd(term.coefficient, dim.constant_term()), {}};
  for (const Term& other : dim.terms()) common.coefficient = std::gcd(common.coefficient, other.coefficient);
  for (const AtomPointer& atom : term.atoms) {
    common.atoms.push_back(atom);
    if (!exact_div(dim, Dim::sum({common}))) common.atoms.pop_back();
  }
  return common;
}

Dim division_atom(const Dim& a, const Dim& b) {
  Interval range = range_of(a);
  const std::int64_t least = std::max<std::int64_t>(range_of(b).lower, 1);
  if (!is_unbounded(range.lower)) range.lower = floor_quotient(range.lower, least);
  if (!is_unbounded(range.upper)) range.upper = floor_quotient(range.upper, least);
  if (!b.is_constant()) range = {std::min<std::int64_t>(range.lower, 0), std::max<std::int64_t>(range.upper, 0)};
  if (range.lower < 0 && provably_at_most(0, a)) range.lower = 0;
  return range.lower == range.upper ? range.lower : make_atom(Atom::Kind::kFloorDiv, a, b, range);
}

/// How deeply divisions are nested round a variable; -1 if there is no variable.
int division_depth(const Dim& dim) {
  int depth = -1;
  for (const Term& term : dim.terms()) {
    for (const AtomPointer& atom : term.atoms) {
      if (atom->kind == Atom::Kind::kVariable) depth = std::max(depth, 0);
      const int inner = atom->kind == Atom::Kind::kFloorDiv ? division_depth(atom->first) : -1;
      if (inner >= 0) depth = std::max(depth, inner + 1);
    }
  }
  return depth;
}

/// Divides a dividend that has no whole multiple of the divisor left in it.
Dim divide_remainder(const Dim& a, const Dim& b) {
  if (provably_below(a, b)) return 0;

  // (16*j + lane) / 64 is j / 4: a part too small to carry is dropped, with the factor that the rest shares.
  for (const Term& term : a.terms()) {
    const Dim factor = Dim::sum({common_factor(term, b)});
    if (factor == 1) continue;
    const auto [high, low] = long_division(a, factor);
    if (provably_below(low, factor)) return floor_div(high, *exact_div(b, factor));
  }

  const Atom* inner = (a - a.constant_term()).atom() ? a.terms()[0].atoms[0].get() : nullptr;
  if (inner && inner->kind == Atom::Kind::kFloorDiv) {
    return floor_div(inner->first + inner->second * a.constant_term(), inner->second * b);
  }

  return division_atom(a, b);
}

Dim extremum(Atom::Kind kind, const Dim& a, const Dim& b) {
  const bool least = kind == Atom::Kind::kMin;
  if (provably_at_most(a, b)) return least ? a : b;
  if (provably_at_most(b, a)) return least ? b : a;
  const auto pick = [&](std::int64_t x, std::int64_t y) { return least ? std::min(x, y) : std::max(x, y); };
  const Interval range{pick(range_of(a).lower, range_of(b).lower), pick(range_of(a).upper, range_of(b).upper)};
  return a <=> b > 0 ? make_atom(kind, a, b, range) : make_atom(kind, b, a, range);
}

}  // namespace

Interval range_of(const Dim& dim) {
  Interval range{dim.constant_term(), dim.constant_term()};
  for (const Term& term : dim.terms()) {
    Interval part{term.coefficient, term.coefficient};
    for (const AtomPointer& atom : term.atoms) part = part * atom->range;
    range = range + part;
  }
  return range;
}

bool provably_at_most(const Dim& a, const Dim& b) {
  const Interval low = range_of(a);
  const Interval high = range_of(b);
  if (low.upper <= high.lower) return true;
  if (low.lower > high.upper) return false;
  try {
    return Prover().nonnegative(b - a);
  } catch (const Error&) {
    return false;  // a step of the proof overflowed
  }
}

std::optional<Dim> exact_div(const Dim& a, const Dim& b) {
  if (b == 0) return std::nullopt;
  const auto [quotient, remainder] = long_division(a, b);
  return remainder == 0 ? std::optional(quotient) : std::nullopt;
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 0 || a == 0) return 0;
  if (b == 1) return a;
  if (a.is_constant() && b.is_constant()) return floor_quotient(a.value(), b.value());
  if (b.is_constant() && b.value() < 0) return floor_div(-a, -b);
  const auto [quotient, remainder] = long_division(a, b);
  if (remainder == 0) return quotient;
  // An index is small, but a part of its polynomial need not be: along a chain of reshapes and transposes, each level
  // of division multiplies the coefficients by a stride. Sums may wrap harmlessly, and dividends may not.
  if (division_depth(remainder) >= 2 && !provably_below(remainder, b)) return division_atom(a, b);
  return quotient + divide_remainder(remainder, b);
}

Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a + b - 1, b); }
Dim mod(const Dim& a, const Dim& b) { return a - b * floor_div(a, b); }
Dim min(const Dim& a, const Dim& b) { return extremum(Atom::Kind::kMin, a, b); }
Dim max(const Dim& a, const Dim& b) { return extremum(Atom::Kind::kMax, a, b); }

}  // namespace kiln
