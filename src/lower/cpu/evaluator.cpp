#include "lower/cpu/evaluator.h"

#include <algorithm>
#include <utility>

#include "lower/cpu/division.h"
#include "lower/cpu/loops.h"
#include "lower/cpu/runs.h"
#include "lower/failure.h"
#include "ops/reductions.h"

namespace kiln::lower {

using loop::Register;

namespace {

/// A reciprocal is worth waiting for in a row of this many vectors.
constexpr double kLeastVectorsForReciprocal = 4;

}  // namespace

Evaluator::Evaluator(Frame& frame, const Formula& formula, const Dim& along, int lanes)
    : frame_(frame), builder_(frame.builder), formula_(formula), along_(along), lanes_(lanes) {}

std::vector<Register> Evaluator::evaluate(const std::vector<int>& terms, const Point& point) {
  Visit visit = begin(point);
  std::vector<Register> values;
  for (const int term : terms) values.push_back(evaluate(term, visit));
  return values;
}

Register Evaluator::accumulate(Register accumulator, const Point& point) {
  if (formula_.dot) {
    const Register first = word(formula_.summands[0], point);
    return builder_.dot(*formula_.dot, first, word(formula_.summands[1], point), accumulator);
  }
  const std::vector<Register> summands = evaluate(formula_.summands, point);
  if (summands.size() == 2) return builder_.multiply_add(summands[0], summands[1], accumulator);
  return builder_.apply(*formula_.combiner, {accumulator, summands[0]});
}

void Evaluator::write(const Point& point) {
  Visit visit = begin(point);
  for (const int position : formula_.positions) evaluate(position, visit);
  Register x = evaluate(formula_.result, visit);
  if (!formula_.positions.empty() && formula_.combiner) {
    x = builder_.apply(*formula_.combiner, {load(formula_.written, x.type.dtype, visit), x});
  }
  store(x, visit);
}

void Evaluator::write(Register x, const Point& point) { store(x, {point}); }

Register Evaluator::identity() {
  return builder_.splat(builder_.constant(ops::identity_of(*formula_.combiner, formula_.total_type)), lanes_);
}

void Evaluator::hold(const Index& row) {
  held_ = {{row}};
  if (!along_.atom()) return;
  const std::vector<bool> varying = formula_.varying_terms([&](const Dim& dim) { return mentions(dim, along_); });
  for (const Term* term : formula_.terms_under({formula_.result})) {
    if (const int number = term - formula_.terms.data(); !varying[number]) evaluate(number, held_);
  }
}

Evaluator::Visit Evaluator::begin(const Point& point) const {
  Visit visit{point, held_.values};
  for (const auto& [number, value] : held_.values) {
    const Term& term = formula_.terms[number];
    if (term.kind == Term::Kind::kPosition) {
      visit.point.coordinates[term.variable] = held_.point.coordinates[term.variable];
    }
  }
  return visit;
}

Register Evaluator::evaluate(int term, Visit& visit) {
  if (const auto known = visit.values.find(term); known != visit.values.end()) return known->second;
  return visit.values[term] = compute(formula_.terms[term], visit);
}

Register Evaluator::compute(const Term& term, Visit& visit) {
  if (picks_by_lane(term, visit)) return pick_by_lane(term, visit);
  std::vector<Register> operands;
  for (const int operand : term.operands) operands.push_back(evaluate(operand, visit));
  switch (term.kind) {
    case Term::Kind::kConstant: return builder_.constant(term.node->attributes.tensor("value"));
    case Term::Kind::kIndex: {
      const bool varies = stride_of(term.dim, visit) != Stride::kNone;
      return builder_.value(at(term.dim, visit, varies ? Stride::kIrregular : Stride::kNone));
    }
    case Term::Kind::kLoad: return load(*term.access, term.dtype, visit);
    case Term::Kind::kApply: {
      if (reuses_divisor(term)) return divide_by_reciprocal(builder_, operands[0], operands[1]);
      const bool converts = info(term.function).result == FunctionInfo::Result::kChosen;
      return builder_.apply(term.function, operands, converts ? std::optional(term.dtype) : std::nullopt);
    }
    case Term::Kind::kAccumulator: return visit.point.accumulator;
    case Term::Kind::kPosition: return check_position(term, operands[0], visit);
    case Term::Kind::kSequence: break;
  }
  return operands.back();
}

/// One load if the elements of the word lie together, and otherwise one for each.
Register Evaluator::word(int term, const Point& point) {
  using enum Function;
  const std::int64_t length = formula_.word_length;
  if (length == 1) return builder_.apply(kBitcast, {evaluate({term}, point)[0]}, DType::kInt32);
  const Dim within = formula_.reduced_variable(formula_.reduced.size() - 1);
  if (std::optional<Access> words = formula_.terms[term].access) {
    const Dim offset = std::exchange(words->offset, words->lane_offset());
    if (offset == words->offset * length + within && exact_div(frame_.origin_of(*words).offset, length)) {
      return load(*words, DType::kInt32, begin(point));
    }
    if (slope(offset, within) == 1 && !mentions(offset, along_)) {
      const loop::Address origin = frame_.origin_of(*words);
      const Dim first = origin.offset + value_at(offset - within, point.coordinates);
      Register& known = loads_[{origin.base.id, DType::kInt32, Stride::kIrregular, -1}][first];
      return known
                 ? known
                 : known = builder_.load_at_byte({DType::kInt32}, {origin.base, first * size_of(words->value.dtype())});
    }
  }
  const std::int64_t bits = bits_of(DType::kInt32) / length;
  Register joined = builder_.integer(0, DType::kInt32);
  for (std::int64_t i = 0; i < length; ++i) {
    Register part = evaluate({term}, {with(point.coordinates, within, i), point.mask})[0];
    part = builder_.apply(
        kAnd, {builder_.apply(kCast, {part}, DType::kInt32), builder_.integer((1 << bits) - 1, DType::kInt32)});
    joined =
        builder_.apply(kOr, {joined, builder_.apply(kShiftLeft, {part, builder_.integer(i * bits, DType::kInt32)})});
  }
  return joined;
}

/// Whether `term` gathers at stored indices that need no check. A load for each lane is then about as fast as the best
/// gather instructions, and several times as fast as the worst.
bool Evaluator::picks_by_lane(const Term& term, const Visit& visit) {
  if (term.kind != Term::Kind::kSequence || term.operands.size() != 2 || visit.point.mask) return false;
  const Term& position = formula_.terms[term.operands[0]];
  const Term& index = formula_.terms[position.operands[0]];
  const Term& picked = formula_.terms[term.operands[1]];
  return position.is_within && index.access && picked.access && size_of(term.dtype) == 4 && visit.scattered.empty() &&
         stride_of(index.access->offset, visit) != Stride::kNone;
}

Register Evaluator::pick_by_lane(const Term& term, const Visit& visit) {
  Evaluator one(frame_, formula_, 0, 1);
  const Index& first = visit.point.coordinates;
  std::vector<Register> elements;
  for (int lane = 0; lane < lanes_; ++lane) {
    Visit own{{with(first, along_, first[along_.atom()->number] + lane)}};
    elements.push_back(one.compute(term, own));
  }
  return join_lanes(builder_, elements);
}

bool Evaluator::reuses_divisor(const Term& term) const {
  return term.function == Function::kDiv && term.dtype == DType::kFloat32 && held_.values.contains(term.operands[1]) &&
         !held_.values.contains(term.operands[0]) &&
         typical(formula_.space.columns) >= kLeastVectorsForReciprocal * lanes_;
}

Register Evaluator::check_position(const Term& term, Register index, Visit& visit) {
  using enum Function;
  const Register extent = builder_.value(term.dim);
  const Register negative = builder_.apply(kLess, {index, builder_.integer(0)});
  const Register position =
      term.is_within ? index : builder_.apply(kSelect, {negative, builder_.apply(kAdd, {index, extent}), index});
  const auto as_unsigned = [&](Register x) { return builder_.apply(kBitcast, {x}, DType::kUint64); };
  Register outside =
      builder_.apply(kLessEqual, {as_unsigned(extent), as_unsigned(term.is_within ? builder_.integer(0) : position)});

  const bool is_vector = index.type.lanes > 1;
  if (outside.type.lanes > 1 && visit.point.mask) outside = builder_.apply(kAnd, {outside, visit.point.mask});
  builder_.branch(builder_.reduce_lanes(kOr, outside), [&] {
    Register culprit = builder_.apply(kSelect, {outside, index, builder_.integer(INT64_MIN)});
    if (is_vector) culprit = builder_.reduce_lanes(kMax, culprit);
    emit_failure(builder_, term.node->origins, "the index {} is out of range for an axis of {}", {culprit, extent});
  });

  visit.point.coordinates[term.variable] = builder_.variable(position, term.dim);
  if (is_vector) visit.scattered.push_back(Dim::variable(term.variable, term.dim));
  return position;
}

Stride Evaluator::stride_of(const Dim& offset, const Visit& visit) {
  if (std::ranges::any_of(visit.scattered, [&](const Dim& variable) { return mentions(offset, variable); })) {
    return Stride::kIrregular;
  }
  if (!strides_.contains(offset)) strides_[offset] = stride_along(offset, along_, lanes_);
  return strides_[offset];
}

Dim Evaluator::at(const Dim& dim, const Visit& visit, Stride stride) {
  Index coordinates = visit.point.coordinates;
  if (stride == Stride::kIrregular && along_.atom()) {
    Dim& first = coordinates[along_.atom()->number];
    first = first + builder_.variable(builder_.lane_numbers(lanes_), lanes_);
  }
  return value_at(dim, coordinates);
}

loop::Address Evaluator::address(const Access& access, DType dtype, const Visit& visit, Stride stride) {
  const loop::Address origin = frame_.origin_of(access);
  return {origin.base,
          *exact_div(origin.offset, size_of(dtype) / size_of(access.value.dtype())) + at(access.offset, visit, stride)};
}

Register Evaluator::load(const Access& access, DType dtype, const Visit& visit) {
  const Stride stride = stride_of(access.offset, visit);
  const loop::Address where = address(access, dtype, visit, stride);
  // A packed weight is filled up to whole vectors.
  const Register mask = stride == Stride::kNone || access.packing ? Register() : visit.point.mask;
  Register& known = loads_[{where.base.id, dtype, stride, mask.id}][where.offset];
  if (known) return known;
  if (stride == Stride::kIrregular) return known = load_irregular(access, dtype, visit, mask);
  if (stride != Stride::kNoneOrUnit)
    return known = builder_.load({dtype, stride == Stride::kUnit ? lanes_ : 1}, where, mask);

  const Register step = builder_.value(at(*slope(access.offset, along_), visit, Stride::kNone));
  const Register runs = builder_.splat(builder_.apply(Function::kEqual, {step, builder_.integer(1)}), lanes_);
  const Register run =
      builder_.load({dtype, lanes_}, where, mask ? builder_.apply(Function::kAnd, {mask, runs}) : runs);
  return known = builder_.apply(Function::kSelect, {runs, run, builder_.load({dtype}, where)});
}

Register Evaluator::load_irregular(const Access& access, DType dtype, const Visit& visit, Register mask) {
  const loop::Address where = address(access, dtype, visit, Stride::kIrregular);
  const bool is_scattered =
      std::ranges::any_of(visit.scattered, [&](const Dim& variable) { return mentions(access.offset, variable); });
  if (!mask && !is_scattered) {
    const Dim lane = builder_.variable(builder_.lane_numbers(lanes_), lanes_);
    if (const auto runs = find_runs(where.offset, lane, lanes_, dtype))
      return load_runs(builder_, dtype, where.base, *runs);
  }
  return builder_.gather({dtype, lanes_}, where, mask);
}

void Evaluator::store(Register x, const Visit& visit) {
  const Stride stride = stride_of(formula_.written.offset, visit);
  const loop::Address where = address(formula_.written, formula_.written.value.dtype(), visit, stride);
  if (stride == Stride::kIrregular) {
    builder_.scatter(builder_.splat(x, lanes_), where, visit.point.mask);
  } else {
    builder_.store(builder_.splat(x, lanes_), where, visit.point.mask);
  }
}

}  // namespace kiln::lower
