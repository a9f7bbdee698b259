#include "import/call.h"

#include "ops/views.h"

namespace kiln {

BasicCall::BasicCall(Draft& draft, Items inputs, Datum::Fields attributes)
    : draft_(draft), inputs_(std::move(inputs)), attributes_(std::move(attributes)) {}

Item BasicCall::optional_item(std::size_t position) {
  read_inputs_.insert(position);
  return position < inputs_.size() ? inputs_[position] : Item();
}

Item BasicCall::item(std::size_t position) {
  Item given = optional_item(position);
  if (!given) fail("its input ", position, " is missing");
  return given;
}

Items BasicCall::items_from(std::size_t first) {
  Items items;
  for (std::size_t position = first; position < inputs_.size(); ++position) items.push_back(item(position));
  return items;
}

Item BasicCall::sequence(std::size_t position) {
  Item given = unwrapped(draft_, item(position));
  if (!form_of(given).is_sequence) fail("its input ", position, " must be a sequence, not ", form_of(given));
  return given;
}

Value BasicCall::optional_input(std::size_t position) { return optional_item(position) ? input(position) : Value(); }
Value BasicCall::input(std::size_t position) { return tensor_in(draft_, item(position)); }

Values BasicCall::inputs(std::size_t first) {
  Values values{input(first)};
  while (first + values.size() < inputs_.size()) values.push_back(input(first + values.size()));
  return values;
}

bool BasicCall::has(std::string_view name) const { return !attributes_[name].is_null(); }

const Datum& BasicCall::attribute(std::string_view name) {
  ignore(name);
  return attributes_[name];
}

void BasicCall::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) ignore(name);
}

template <typename T, typename Convert>
T BasicCall::read(std::string_view name, std::optional<T> fallback, Convert convert) {
  const Datum& given = attribute(name);
  if (given.is_null() && !fallback) fail("the attribute ", quote(name), " is missing");
  try {
    return given.is_null() ? *fallback : (given.*convert)();
  } catch (const Error& error) {
    throw error.within(cat("the attribute ", quote(name)));
  }
}

std::int64_t BasicCall::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  return read(name, fallback, &Datum::integer);
}

double BasicCall::real(std::string_view name, std::optional<double> fallback) {
  return read(name, fallback, &Datum::real);
}

std::string BasicCall::text(std::string_view name, std::optional<std::string> fallback) {
  return read(name, std::move(fallback), &Datum::text);
}

Ints BasicCall::integers(std::string_view name, std::optional<Ints> fallback) {
  return read(name, std::move(fallback), &Datum::integers);
}

std::vector<double> BasicCall::reals(std::string_view name) {
  return read(name, std::optional(std::vector<double>()), &Datum::reals);
}

std::vector<std::string> BasicCall::texts(std::string_view name) {
  return read(name, std::optional(std::vector<std::string>()), &Datum::texts);
}

Ints BasicCall::static_integers(Value x, std::string_view role) const {
  if (is_float(x.dtype())) fail("its ", role, " must be integers, not ", x.type());
  if (const std::optional<Ints> known = evaluator().known_integers(x)) return *known;
  draft_.demand(x, cat("its ", role));
}

std::int64_t BasicCall::static_integer(Value x, std::string_view role) const {
  return static_integers(ops::reshape(x, {}), role)[0];
}

void BasicCall::expect_all_read() const {
  std::vector<std::string> unread;
  for (const auto& [name, given] : attributes_.fields()) {
    if (!given.is_null() && !read_attributes_.contains(name)) unread.push_back(cat("the attribute ", quote(name)));
  }
  for (std::size_t position = 0; position < inputs_.size(); ++position) {
    if (inputs_[position] && !read_inputs_.contains(position)) unread.push_back(cat("its input ", position));
  }
  if (!unread.empty()) unsupported(join(unread, " and "), unread.size() == 1 ? " is" : " are", " not supported");
}

}  // namespace kiln
