#include "loop/indexer.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "support/error.h"

namespace kiln::loop {
namespace {

using enum DType;

/// Clear of the small numbers that callers give to variables of their own.
constexpr std::int64_t kFirstVariable = 1'000'000;

Expression divide_unsigned(Expression a, Expression b) {
  const DType dtype = a.dtype() == kInt32 ? kUint32 : kUint64;
  return (a.bitcast(dtype) / b.bitcast(dtype)).bitcast(a.dtype());
}

Expression divide_down(Expression a, Expression b, bool nonnegative) {
  b = native(Function::kMax, b, b.like(1));
  if (const auto divisor = std::uint64_t(b.known().value_or(0)); std::has_single_bit(divisor)) {
    return a >> std::countr_zero(divisor);
  }
  if (nonnegative) return divide_unsigned(a, b);
  // For a negative a, the quotient is ~(~a / b).
  const Expression sign = a >> (8 * size_of(a.dtype()) - 1);
  return divide_unsigned(a ^ sign, b) ^ sign;
}

}  // namespace

bool fits_int32(const Dim& dim) {
  const Interval range = range_of(dim);
  return range.lower >= INT32_MIN && range.upper <= INT32_MAX;
}

Dim Indexer::variable(Register x, const Dim& extent) {
  if (!x || x.type.dtype != kInt64) bug("a variable must stand for an int64");
  variables_[kFirstVariable + x.id] = x;
  return Dim::variable(kFirstVariable + x.id, extent);
}

void Indexer::bind(const Dim& symbol, Register x) {
  if (!symbol.atom() || symbol.atom()->kind != Atom::Kind::kSymbol) bug("cannot bind ", symbol, ": it is no symbol");
  if (!x || x.type != Type{}) bug("the value of ", symbol, " must be one int64");
  bound_.emplace_back(symbol.atom()->name, x);
}

void Indexer::scoped(const std::function<void()>& body) {
  const std::size_t outer = bound_.size();
  body();
  bound_.resize(outer);
}

Expression Indexer::constant(std::int64_t number, DType dtype) {
  return {&draft_, draft_.constant({dtype}, wrap(dtype, number))};
}

Register Indexer::leaf(const Atom& atom) {
  if (atom.kind == Atom::Kind::kVariable) {
    const auto found = variables_.find(atom.number);
    if (found == variables_.end()) bug("the variable %", atom.number, " is not of this routine");
    return found->second;
  }
  for (auto binding = bound_.rbegin(); binding != bound_.rend(); ++binding) {
    if (binding->first == atom.name) return binding->second;
  }
  Register& given = given_[atom.name];
  if (!given && unbound_) given = unbound_(Dim::symbol(atom.name));
  if (!given) bug("the symbol ", quote(atom.name), " has no value");
  return given;
}

bool Indexer::is_vector(const Atom& atom) {
  if (atom.is_leaf()) return atom.kind == Atom::Kind::kVariable && leaf(atom).type.lanes > 1;
  const auto varies = [&](const Dim::Term& term) { return is_vector(term); };
  return std::ranges::any_of(atom.first.terms(), varies) || std::ranges::any_of(atom.second.terms(), varies);
}

bool Indexer::is_vector(const Dim::Term& term) {
  return std::ranges::any_of(term.atoms, [&](const auto& atom) { return is_vector(*atom); });
}

/// Scalars come before vectors, and each from the outermost block inward, so that every partial result can hoist.
Expression Indexer::combine(Function function, std::vector<Expression> parts) {
  std::ranges::sort(parts, {},
                    [&](Expression x) { return std::tuple(x.value.type.lanes, draft_.depth(x.value), x.value.id); });
  Expression result = parts[0];
  for (std::size_t i = 1; i < parts.size(); ++i) result = native(function, result, parts[i]);
  return result;
}

Expression Indexer::value(const Atom& atom) {
  if (atom.is_leaf()) return {&draft_, leaf(atom)};
  // Machines can divide a vector of int32 by a constant, but not one of int64.
  const DType dtype =
      (is_vector(atom) || draft_.is_for_gpu()) && fits_int32(atom.first) && fits_int32(atom.second) ? kInt32 : kInt64;
  const Expression a = value(atom.first, dtype);
  const Expression b = value(atom.second, dtype);
  if (atom.kind == Atom::Kind::kFloorDiv) return divide_down(a, b, atom.range.lower >= 0);
  return native(atom.kind == Atom::Kind::kMin ? Function::kMin : Function::kMax, a, b);
}

Expression Indexer::value(const Dim::Term& term, DType dtype) {
  std::vector<Expression> factors{constant(term.coefficient, dtype)};
  for (const auto& atom : term.atoms) factors.push_back(value(*atom).cast(dtype));
  return combine(Function::kMul, std::move(factors));
}

Expression Indexer::value(const Dim& dim, DType dtype) {
  std::vector<Expression> scalars{constant(0, dtype)};
  std::vector<Expression> parts{constant(0, dtype)};
  for (const Dim::Term& term : dim.terms()) {
    const Expression part = value(term, dtype);
    (part.value.type.lanes == 1 ? scalars : parts).push_back(part);
  }
  // With the constant last, dimensions that differ only in it share all the rest.
  const Expression scalar = combine(Function::kAdd, std::move(scalars)) + constant(dim.constant_term(), dtype);
  return combine(Function::kAdd, std::move(parts)) + scalar;
}

Expression Indexer::word(const Dim& dim) {
  return draft_.is_for_gpu() && fits_int32(dim) ? value(dim, kInt32).cast(kInt64) : value(dim);
}

Place Indexer::locate(Register base, const Dim& offset, std::int64_t size) {
  if (draft_.is_for_gpu())
    return {base, word(offset - offset.constant_term()).value, (Dim(offset.constant_term()) * size).value()};
  std::vector<Dim::Term> by_lane;
  std::vector<Expression> scalars;
  int innermost = 0;
  for (const Dim::Term& term : offset.terms()) {
    if (is_vector(term)) {
      by_lane.push_back(term);
    } else {
      innermost = std::max(innermost, draft_.depth(scalars.emplace_back(value(term, kInt64)).value));
    }
  }

  std::vector<Expression> bytes{{&draft_, base}};
  std::vector<Expression> elements;
  if (!by_lane.empty()) {
    const Dim lanes = Dim::sum(std::move(by_lane));
    elements.push_back(value(lanes, fits_int32(lanes) ? kInt32 : kInt64));
    innermost = -1;
  }
  for (const Expression& part : scalars) {
    if (draft_.depth(part.value) == innermost) {
      elements.push_back(part);
    } else {
      bytes.push_back(part * part.like(size));
    }
  }
  const Register start = combine(Function::kAdd, std::move(bytes)).value;
  const Register index = elements.empty() ? Register{} : combine(Function::kAdd, std::move(elements)).value;
  return {start, index, (Dim(offset.constant_term()) * size).value()};
}

}  // namespace kiln::loop
