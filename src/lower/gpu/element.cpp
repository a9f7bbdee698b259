#include "lower/gpu/element.h"

#include <algorithm>

#include "abi/abi.h"
#include "ir/estimates.h"
#include "lower/cpu/loops.h"
#include "ops/control.h"
#include "ops/reductions.h"
#include "support/text.h"

namespace kiln::lower::gpu {

using enum Function;

Evaluation::Evaluation(Frame& frame, const Formula& formula, Index coordinates, Register mask)
    : frame_(frame),
      builder_(frame.builder),
      formula_(formula),
      coordinates_(std::move(coordinates)),
      mask_(mask ? mask : builder_.integer(1, DType::kBool)),
      exists_(mask_) {
  coordinates_.resize(formula.variable_count);
}

Register Evaluation::value(int term) {
  if (const auto known = values_.find(term); known != values_.end()) return known->second;
  return values_[term] = compute(formula_.terms[term]);
}

Register Evaluation::added_to(Register total) {
  const Register first = value(formula_.summands[0]);
  if (formula_.summands.size() == 2) return builder_.multiply_add(first, value(formula_.summands[1]), total);
  return builder_.apply(formula_.combiner.value(), {total, first});
}

Dim Evaluation::destination() {
  for (const int position : formula_.positions) value(position);
  return value_at(formula_.written.offset, coordinates_);
}

void Evaluation::finish(Register total) {
  total_ = total;
  destination();
  Register x = value(formula_.result);
  if (!formula_.positions.empty() && formula_.combiner)
    x = builder_.apply(*formula_.combiner, {builder_.load(x.type, address_of(formula_.written), mask_), x});
  store(x);
}

void Evaluation::store(Register x) {
  builder_.store(x, address_of(formula_.written), formula_.positions.empty() ? exists_ : mask_);
}

Register Evaluation::compute(const Term& term) {
  std::vector<Register> operands;
  for (const int operand : term.operands) operands.push_back(value(operand));
  switch (term.kind) {
    case Term::Kind::kConstant: return builder_.constant(term.node->attributes.tensor("value"));
    case Term::Kind::kIndex: return builder_.value(value_at(term.dim, coordinates_));
    case Term::Kind::kLoad: return builder_.load({term.dtype}, address_of(term.access.value()), mask_);
    case Term::Kind::kApply: {
      const bool converts = info(term.function).result == FunctionInfo::Result::kChosen;
      return builder_.apply(term.function, operands, converts ? std::optional(term.dtype) : std::nullopt);
    }
    case Term::Kind::kAccumulator: return total_;
    case Term::Kind::kPosition: return check_position(term, operands[0]);
    case Term::Kind::kSequence: break;
  }
  return operands.back();
}

Register Evaluation::check_position(const Term& term, Register index) {
  const Register extent = builder_.value(term.dim);
  const Register zero = builder_.integer(0);
  const Register from_end = builder_.apply(kAdd, {index, extent});
  const Register position =
      term.is_within ? index : builder_.apply(kSelect, {builder_.apply(kLess, {index, zero}), from_end, index});
  const auto as_unsigned = [&](Register x) { return builder_.apply(kBitcast, {x}, DType::kUint64); };
  const Register inside = builder_.apply(kLess, {as_unsigned(term.is_within ? zero : position), as_unsigned(extent)});
  builder_.branch(frame_.both(mask_, builder_.apply(kNot, {inside})), [&] {
    builder_.report(cat(ops::error_prefix(term.node->origins), "the index ", std::string(1, abi::kPlaceholder),
                        " is out of range for an axis of ", std::string(1, abi::kPlaceholder)),
                    index, extent);
  });
  mask_ = frame_.both(mask_, inside);
  coordinates_[term.variable] = builder_.variable(position, term.dim);
  return position;
}

loop::Address Evaluation::address_of(const Access& access) {
  const loop::Address origin = frame_.origin_of(access.buffer);
  return {origin.base, origin.offset + value_at(access.offset, coordinates_)};
}

Register identity(Frame& frame, Function combiner, DType dtype) {
  return frame.builder.constant(ops::identity_of(combiner, dtype));
}

const Access* main_access(const Formula& formula, int term) {
  const Access* best = nullptr;
  for (const Term* each : formula.terms_under({term})) {
    const auto size = [](const Access& access) { return typical(product(access.value.shape())); };
    if (each->access && (best == nullptr || size(*each->access) > size(*best))) best = &*each->access;
  }
  return best;
}

bool is_contiguous(const Access* access, const Dim& variable) {
  if (access == nullptr || !variable.atom()) return false;
  const auto at = [&](std::int64_t position) {
    return substitute(access->offset, [&](const Atom& leaf) -> std::optional<Dim> {
      if (leaf.kind == Atom::Kind::kSymbol) return static_cast<std::int64_t>(typical(Dim::symbol(leaf.name)));
      return leaf.number == variable.atom()->number ? position : 0;
    });
  };
  return at(2) - at(0) == 2 || at(2) - at(0) == 1;
}

Depth::Depth(const Formula& formula, const Access* guide) : variable_count_(formula.variable_count) {
  for (const int axis : order_reduced_axes(formula, guide)) {
    variables_.push_back(formula.reduced_variable(axis));
    extents_.push_back(formula.reduced[axis]);
  }
}

Index Depth::at(Index coordinates, const Dim& k) const {
  coordinates.resize(variable_count_);
  const Index index = unflatten(k, extents_);
  for (std::size_t i = 0; i < index.size(); ++i) coordinates = with(coordinates, variables_[i], index[i]);
  return coordinates;
}

void Depth::for_each(Frame& frame, Index coordinates, const std::function<void(const Index&)>& body) const {
  coordinates.resize(variable_count_);
  std::vector<Loop> loops;
  for (std::size_t i = 0; i < extents_.size(); ++i) loops.push_back({variables_[i], extents_[i]});
  for_each_step(frame.builder, loops, coordinates, body);
}

}  // namespace kiln::lower::gpu
