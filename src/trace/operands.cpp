#include "trace/operands.h"

#include <algorithm>

#include "ops/ops.h"
#include "ops/promotion.h"
#include "ops/rearranging.h"
#include "support/error.h"

namespace kiln::trace {
namespace {

using namespace ops;

/// None for anything but one of Python's numbers.
std::optional<DType> number_type(const Argument& operand) {
  if (operand.as<bool>()) return DType::kBool;
  if (operand.as<std::int64_t>()) return DType::kInt64;
  return operand.as<double>() ? std::optional(DType::kFloat64) : std::nullopt;
}

std::pair<std::int64_t, std::int64_t> range_of(DType dtype) {
  if (!is_integer(dtype)) return {INT64_MIN, INT64_MAX};
  const int bits = bits_of(dtype) - is_signed_integer(dtype);
  const std::int64_t greatest = bits < 63 ? (std::int64_t{1} << bits) - 1 : INT64_MAX;
  return {is_signed_integer(dtype) ? -greatest - 1 : 0, greatest};
}

void require_room(Graph& graph, const Dim& number, DType dtype) {
  const auto [least, greatest] = range_of(dtype);
  const Message overflow{number, cat(" does not fit in ", dtype)};
  if (least != INT64_MIN) require(graph, is_less(number, least), overflow);
  if (greatest != INT64_MAX) require(graph, is_less(greatest, number), overflow);
}

/// Appends the elements of nested lists of that shape. False if anything else is there.
bool write_numbers(Graph& graph, const Argument& operand, std::span<const std::int64_t> shape, DType dtype,
                   std::vector<std::byte>& bytes) {
  if (!shape.empty()) {
    const Arguments* items = operand.sequence();
    const auto write = [&](const Argument& item) { return write_numbers(graph, item, shape.subspan(1), dtype, bytes); };
    return items && items->size() == shape[0] && std::ranges::all_of(*items, write);
  }
  if (!number_type(operand)) return false;
  std::byte* element = &*bytes.insert(bytes.end(), size_of(dtype), std::byte());
  if (const auto* real = operand.as<double>()) {
    write_float(dtype, element, *real);
  } else {
    const std::int64_t whole = operand.as<bool>() ? *operand.as<bool>() : *operand.as<std::int64_t>();
    require_room(graph, whole, dtype);
    write_integer(dtype, element, whole);
  }
  return true;
}

/// One constant for a number or nested lists of them, so that a long list is not a node for each element.
std::optional<Tensor> literal_of(Graph& graph, const Argument& operand, DType dtype) {
  Ints shape;
  for (const Arguments* items = operand.sequence(); items; items = items->empty() ? nullptr : items->at(0).sequence()) {
    shape.push_back(std::ssize(*items));
  }
  std::vector<std::byte> bytes;
  if (!write_numbers(graph, operand, shape, dtype, bytes)) return std::nullopt;
  return Tensor(dtype, shape, std::move(bytes));
}

}  // namespace

void Promotion::meet_strong(DType dtype) {
  const DType before = strong_.value_or(dtype);
  strong_ = promote_types(before, dtype);
  // A 16-bit float cannot hold every integer of its size.
  const auto is_wide_integer = [](DType each) { return is_integer(each) && size_of(each) > 1; };
  if (is_wide_integer(before) || is_wide_integer(dtype)) strong_ = compute_type(*strong_);
}

void Promotion::meet(const Argument& operand) {
  if (const auto* array = operand.as<Tensor>()) meet_strong(array->dtype());
  if (const auto* traced = operand.as<Traced>(); traced && !traced->weak) meet_strong(traced->value.dtype());
  if (is_weak(operand)) {
    weak_ = promote_types(weak_, operand.as<Traced>() ? operand.as<Traced>()->value.dtype() : *number_type(operand));
  }
  if (const Arguments* items = operand.sequence()) {
    Promotion among;
    for (const Argument& item : *items) among.meet(item);
    // A list of integers is int64, so that `bytes - [123, 117, 104]` does not wrap.
    if (among.strong_ || among.weak_ == DType::kInt64) meet_strong(among.result());
    weak_ = promote_types(weak_, among.weak_);
  }
}

DType Promotion::result() const {
  if (strong_ && kind_of(*strong_) >= kind_of(weak_)) return *strong_;
  return is_float(weak_) ? DType::kFloat32 : weak_;
}

bool Promotion::is_weak_float() const {
  return is_float(weak_) && (!strong_ || (is_integer(*strong_) && size_of(*strong_) >= 4));
}

bool is_weak(const Argument& operand) {
  return number_type(operand) || (operand.as<Traced>() && operand.as<Traced>()->weak);
}

bool holds(DType dtype, std::int64_t number) {
  const auto [least, greatest] = range_of(dtype);
  return least <= number && number <= greatest;
}

Value as_tensor(Draft& draft, const Argument& operand, DType dtype) {
  Graph& graph = draft.graph();
  if (const auto* array = operand.as<Tensor>()) return cast(constant(graph, *array), dtype);
  if (const auto* traced = operand.as<Traced>()) {
    const Value x = draft.local(traced->value);
    if (const auto size = traced->weak && !is_float(x.dtype()) ? draft.evaluator().known_dims(x) : std::nullopt) {
      require_room(graph, size->at(0), dtype);
    }
    return cast(x, dtype);
  }
  if (std::optional<Tensor> literal = literal_of(graph, operand, dtype)) return constant(graph, *std::move(literal));
  if (!operand.sequence()) fail("expected a tensor, an array or a number, not ", operand);
  Values rows;
  for (const Argument& item : *operand.sequence()) rows.push_back(as_tensor(draft, item, dtype));
  return stack(rows, 0);
}

Value as_tensor(Draft& draft, const Argument& operand) {
  Promotion promotion;
  promotion.meet(operand);
  // An empty list is more often one of indices than of anything else.
  const bool is_empty = operand.sequence() && leaves_of(operand).empty();
  return as_tensor(draft, operand, is_empty ? DType::kInt64 : promotion.result());
}

}  // namespace kiln::trace
