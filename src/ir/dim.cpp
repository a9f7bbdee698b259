// The normal form, and what can be done on it without reasoning about bounds.
#include "ir/dim.h"

#include <algorithm>
#include <cctype>

#include "support/dtype.h"
#include "support/unbound.h"

namespace kiln {
namespace {

using Term = Dim::Term;
using Atoms = std::vector<std::shared_ptr<const Atom>>;

std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_add_overflow(a, b, &result)) fail("a size overflows: ", a, " + ", b);
  return result;
}

std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) fail("a size overflows: ", a, " * ", b);
  return result;
}

/// Graded lexicographic order, which multiplication preserves, as long division needs.
std::strong_ordering compare(const Atoms& a, const Atoms& b) {
  if (a.size() != b.size()) return b.size() <=> a.size();
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (const auto order = *a[i] <=> *b[i]; order != 0) return order;
  }
  return std::strong_ordering::equal;
}

void append_terms(const Dim& dim, std::vector<Term>& terms) {
  terms.insert(terms.end(), dim.terms().begin(), dim.terms().end());
  if (dim.constant_term() != 0) terms.push_back({dim.constant_term(), {}});
}

std::vector<Term> all_terms(const Dim& dim) {
  std::vector<Term> terms;
  terms.reserve(dim.terms().size() + 1);
  append_terms(dim, terms);
  return terms;
}

bool is_identifier(const std::string& name) {
  const auto word = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0]))) return false;
  const bool keyword = parse_dtype(name) || name == "div" || name == "min" || name == "max" || name == "graph" ||
                       name == "inf" || name == "nan";
  return std::ranges::all_of(name, word) && !keyword;
}

std::string to_string(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::kSymbol: return is_identifier(atom.name) ? atom.name : "$" + quote(atom.name);
    case Atom::Kind::kVariable: return cat("%", atom.number);
    case Atom::Kind::kFloorDiv: return cat("div(", atom.first, ", ", atom.second, ")");
    default: return cat(atom.kind == Atom::Kind::kMin ? "min(" : "max(", atom.first, ", ", atom.second, ")");
  }
}

using Replacement = std::function<std::optional<Dim>(const Atom&)>;

Dim substitute(const std::shared_ptr<const Atom>& atom, const Replacement& replacement) {
  if (atom->is_leaf()) {
    const std::optional<Dim> replaced = replacement(*atom);
    return replaced ? *replaced : Dim(atom);
  }
  const Dim first = substitute(atom->first, replacement);
  const Dim second = substitute(atom->second, replacement);
  if (first == atom->first && second == atom->second) return Dim(atom);
  if (atom->kind == Atom::Kind::kFloorDiv) return floor_div(first, second);
  return atom->kind == Atom::Kind::kMin ? min(first, second) : max(first, second);
}

}  // namespace

Dim::Dim(std::shared_ptr<const Atom> atom)
    : terms_(std::make_shared<std::vector<Term>>(1, Term{1, {std::move(atom)}})) {}

Dim Dim::sum(std::vector<Term> terms) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare(a.atoms, b.atoms) < 0; });
  Dim result;
  auto end = terms.begin();  // of those that are merged
  for (Term& term : terms) {
    if (term.atoms.empty()) {
      result.constant_ = checked_add(result.constant_, term.coefficient);
    } else if (end != terms.begin() && compare(end[-1].atoms, term.atoms) == 0) {
      end[-1].coefficient = checked_add(end[-1].coefficient, term.coefficient);
    } else {
      std::swap(*end++, term);
    }
  }
  terms.erase(end, terms.end());
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  if (!terms.empty()) result.terms_ = std::make_shared<std::vector<Term>>(std::move(terms));
  return result;
}

Dim Dim::symbol(std::string name) {
  return Dim(
      std::make_shared<Atom>(Atom{.kind = Atom::Kind::kSymbol, .name = std::move(name), .range = {0, kLargestSymbol}}));
}

Dim Dim::variable(std::int64_t number, const Dim& extent) {
  const std::int64_t largest = range_of(extent).upper;
  if (largest <= 1) return 0;
  Atom atom{.kind = Atom::Kind::kVariable, .number = number, .first = extent, .range = {0, largest}, .depth = 1};
  if (largest != INT64_MAX) atom.range.upper = largest - 1;
  for (const Term& term : extent.terms()) {
    for (const auto& inner : term.atoms) atom.depth = std::max(atom.depth, inner->depth + 1);
  }
  return Dim(std::make_shared<Atom>(std::move(atom)));
}

std::int64_t Dim::value() const {
  if (is_constant()) return constant_;
  throw Unbound(cat("the size ", *this, " must be known when compiling: bind it with --dim or shapes="),
                {.sizes = true});
}

const Atom* Dim::atom() const {
  if (constant_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms()[0];
  return term.coefficient == 1 && term.atoms.size() == 1 ? term.atoms[0].get() : nullptr;
}

const std::vector<Term>& Dim::terms() const {
  static const std::vector<Term> none;
  return terms_ ? *terms_ : none;
}

std::strong_ordering operator<=>(const Dim& a, const Dim& b) {
  if (a.terms_ != b.terms_) {
    const auto order = std::lexicographical_compare_three_way(
        a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(), [](const Term& x, const Term& y) {
          const auto atoms = compare(x.atoms, y.atoms);
          return atoms != 0 ? atoms : x.coefficient <=> y.coefficient;
        });
    if (order != 0) return order;
  }
  return a.constant_ <=> b.constant_;
}

std::strong_ordering operator<=>(const Atom& a, const Atom& b) {
  if (&a == &b) return std::strong_ordering::equal;
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.kind == Atom::Kind::kSymbol) return a.name <=> b.name;
  if (a.number != b.number) return a.number <=> b.number;
  const auto first = a.first <=> b.first;
  return first != 0 ? first : a.second <=> b.second;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_add(a.value(), b.value());
  if (a == 0 || b == 0) return a == 0 ? b : a;
  std::vector<Term> terms;
  terms.reserve(a.terms().size() + b.terms().size() + 2);
  append_terms(a, terms);
  append_terms(b, terms);
  return Dim::sum(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_multiply(a.value(), b.value());
  if (a == 1 || b == 1) return a == 1 ? b : a;
  std::vector<Term> terms;
  const std::vector<Term> right = all_terms(b);
  for (const Term& x : all_terms(a)) {
    for (const Term& y : right) {
      Term& term = terms.emplace_back(Term{checked_multiply(x.coefficient, y.coefficient), {}});
      std::ranges::merge(x.atoms, y.atoms, std::back_inserter(term.atoms),
                         [](const auto& p, const auto& q) { return *p <=> *q < 0; });
    }
  }
  return Dim::sum(std::move(terms));
}

Dim operator-(const Dim& a) { return a * -1; }
Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

Dim substitute(const Dim& dim, const Replacement& replacement) {
  Dim result = dim.constant_term();
  for (const Term& term : dim.terms()) {
    Dim replaced = term.coefficient;
    for (const auto& atom : term.atoms) replaced = replaced * substitute(atom, replacement);
    result = result + replaced;
  }
  return result;
}

Dim substitute(const Dim& dim, const Dim& leaf, const Dim& replacement) {
  if (!mentions(dim, leaf)) return dim;
  return substitute(
      dim, [&](const Atom& atom) { return atom <=> *leaf.atom() == 0 ? std::optional(replacement) : std::nullopt; });
}

void for_each_leaf(const Dim& dim, const std::function<void(const Atom&)>& visit) {
  for (const Term& term : dim.terms()) {
    for (const auto& atom : term.atoms) {
      if (atom->is_leaf()) {
        visit(*atom);
      } else {
        for_each_leaf(atom->first, visit);
        for_each_leaf(atom->second, visit);
      }
    }
  }
}

bool mentions(const Dim& dim, const Dim& leaf) {
  bool found = false;
  // A variable of extent one is the constant 0, which nothing mentions.
  if (leaf.atom()) for_each_leaf(dim, [&](const Atom& atom) { found = found || atom <=> *leaf.atom() == 0; });
  return found;
}

std::optional<Dim> slope(const Dim& dim, const Dim& leaf) {
  std::vector<Term> terms;
  for (const Term& term : dim.terms()) {
    Term rest{term.coefficient, {}};
    for (const auto& atom : term.atoms) {
      if (!mentions(Dim(atom), leaf)) {
        rest.atoms.push_back(atom);
      } else if (!atom->is_leaf()) {
        return std::nullopt;
      }
    }
    const std::size_t degree = term.atoms.size() - rest.atoms.size();
    if (degree > 1) return std::nullopt;
    if (degree == 1) terms.push_back(std::move(rest));
  }
  return Dim::sum(std::move(terms));
}

std::string to_string(const Dim& dim) {
  std::string text;
  for (const Term& term : all_terms(dim)) {
    std::vector<std::string> factors;
    const std::string digits = std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
    if (digits != "1" || term.atoms.empty()) factors.push_back(digits);
    for (const auto& atom : term.atoms) factors.push_back(to_string(*atom));
    if (text.empty()) {
      text = term.coefficient < 0 ? "-" : "";
    } else {
      text += term.coefficient < 0 ? " - " : " + ";
    }
    text += join(factors, "*");
  }
  return text.empty() ? "0" : text;
}

Ints to_ints(const Shape& shape) {
  Ints extents;
  for (const Dim& dim : shape) extents.push_back(dim.value());
  return extents;
}

bool is_static(const Shape& shape) { return std::ranges::all_of(shape, &Dim::is_constant); }

Dim product(const Shape& shape) {
  Dim result = 1;
  for (const Dim& dim : shape) result = result * dim;
  return result;
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Dim flatten(const Index& index, const Shape& shape) {
  Dim position;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + index[axis];
  return position;
}

Index unflatten(const Dim& position, const Shape& shape) {
  // An axis that comes off exactly goes first: a stride that is a product of sums would hide that the others do too.
  if (shape.size() > 1 && !is_static(shape)) {
    const Dim rest = floor_div(position, shape.back());
    const Dim last = position - rest * shape.back();
    if (last == 0 || (last.atom() && last.atom()->is_leaf())) {
      Index index = unflatten(rest, {shape.begin(), shape.end() - 1});
      index.push_back(last);
      return index;
    }
  }
  // Each quotient appears in two neighbouring indices, so flattening them again cancels every division.
  Index index;
  Dim outer;
  const Shape strides = dense_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim quotient = shape[axis] == 1 ? outer : floor_div(position, strides[axis]);
    index.push_back(quotient - outer * shape[axis]);
    outer = quotient;
  }
  return index;
}

}  // namespace kiln
