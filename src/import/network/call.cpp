#include "import/network/call.h"

#include "ops/named_weights.h"
#include "ops/ops.h"

namespace kiln::network {

Ints Call::all_integers(std::string_view name) try { return integers_of(attribute(name)); } catch (const Error& error) {
  throw error.within(cat("the attribute ", quote(name)));
}

std::vector<double> Call::all_reals(std::string_view name) try {
  return Datum(items_of(attribute(name))).reals();
} catch (const Error& error) {
  throw error.within(cat("the attribute ", quote(name)));
}

Ints Call::per_axis(std::string_view name, std::int64_t count, std::optional<std::int64_t> fallback) {
  Ints given = all_integers(name);
  if (given.empty() && !fallback) fail("the attribute ", quote(name), " is missing");
  if (given.size() <= 1) given.assign(std::max<std::int64_t>(count, 0), given.empty() ? fallback.value() : given[0]);
  if (std::ssize(given) != count) fail("the attribute ", quote(name), " needs ", count, " numbers, not ", given);
  return given;
}

std::int64_t Call::axis(std::string_view name, Value x, std::optional<std::int64_t> fallback) {
  return ops::normalize_axes({integer(name, fallback)}, x.rank())[0];
}

Value Call::weight(const Tensor& elements, const Shape& shape, const std::string& role) {
  ops::require(graph(), product(shape) - elements.size(),
               {cat("its ", role, " has ", elements.size(), " elements, but needs the shape "), shape});
  const Value stored = ops::constant(graph(), is_static(shape) ? elements.reshaped(to_ints(shape)) : elements);
  const Value named = ops::reshape(ops::named_constant(stored, cat(layer_.name, ".", role)), shape);
  return is_float(named.dtype()) ? ops::cast(named, DType::kFloat32) : named;
}

Datum::List items_of(const Datum& datum) {
  if (datum.is(Datum::Kind::kList)) return datum.list();
  if (!datum.is(Datum::Kind::kTensor)) return datum.is_null() ? Datum::List() : Datum::List{datum};
  Datum::List elements;
  for (std::int64_t i = 0; i < datum.tensor().size(); ++i) elements.emplace_back(datum.tensor().float_at(i));
  return elements;
}

Ints integers_of(const Datum& datum) { return Datum(items_of(datum)).integers(); }
Names names_of(const Datum& datum) { return Datum(items_of(datum)).texts(); }
std::int64_t integer_or_zero(const Datum& datum) { return datum.is_null() ? 0 : datum.integer(); }
std::string text_or_empty(const Datum& datum) { return datum.is_null() ? "" : datum.text(); }

Tensor floats_of(const Datum& datum) {
  if (datum.is(Datum::Kind::kTensor)) return datum.tensor();
  const std::vector<double> numbers = Datum(items_of(datum)).reals();
  return Tensor::of_floats(DType::kFloat32, {std::ssize(numbers)}, numbers);
}

}  // namespace kiln::network
