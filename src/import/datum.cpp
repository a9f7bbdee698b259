#include "import/datum.h"

#include <algorithm>
#include <variant>

#include "support/error.h"

namespace kiln {
namespace {

/// Enough of a list or of fields to tell which are meant.
constexpr std::size_t kMostShown = 8;

template <typename T, typename Convert>
std::vector<T> converted(const Datum::List& list, Convert convert) {
  std::vector<T> items;
  for (const Datum& item : list) items.push_back((item.*convert)());
  return items;
}

std::string shortened(std::vector<std::string> parts) {
  if (parts.size() > kMostShown) {
    parts.resize(kMostShown);
    parts.emplace_back("...");
  }
  return join(parts);
}

}  // namespace

struct Datum::Content {
  /// In the order of `Kind`.
  std::variant<std::monostate, bool, std::int64_t, double, std::string, Tensor, List, Fields> value;
};

Datum::Datum(bool flag) : content_(new Content{flag}) {}
Datum::Datum(std::int64_t integer) : content_(new Content{integer}) {}
Datum::Datum(double real) : content_(new Content{real}) {}
Datum::Datum(std::string text) : content_(new Content{std::move(text)}) {}
Datum::Datum(Tensor tensor) : content_(new Content{std::move(tensor)}) {}
Datum::Datum(List list) : content_(new Content{std::move(list)}) {}
Datum::Datum(Fields fields) : content_(new Content{std::move(fields)}) {}

Datum::Kind Datum::kind() const { return content_ ? static_cast<Kind>(content_->value.index()) : Kind::kNull; }

template <typename T>
const T& Datum::get(Kind wanted) const {
  if (!is(wanted)) fail("expected ", wanted, ", not ", *this);
  return std::get<T>(content_->value);
}

bool Datum::flag() const {
  return is(Kind::kInteger) ? get<std::int64_t>(Kind::kInteger) != 0 : get<bool>(Kind::kFlag);
}
std::int64_t Datum::integer() const { return is(Kind::kFlag) ? flag() : get<std::int64_t>(Kind::kInteger); }
double Datum::real() const { return is(Kind::kFlag) || is(Kind::kInteger) ? integer() : get<double>(Kind::kReal); }
const std::string& Datum::text() const { return get<std::string>(Kind::kText); }
const Tensor& Datum::tensor() const { return get<Tensor>(Kind::kTensor); }
const Datum::List& Datum::list() const { return get<List>(Kind::kList); }
const Datum::Fields& Datum::fields() const { return get<Fields>(Kind::kFields); }

Ints Datum::integers() const { return converted<std::int64_t>(list(), &Datum::integer); }
std::vector<double> Datum::reals() const { return converted<double>(list(), &Datum::real); }
std::vector<std::string> Datum::texts() const { return converted<std::string>(list(), &Datum::text); }

const Datum& Datum::at(std::size_t position) const {
  if (position >= list().size()) fail("expected more than ", position, " items in ", *this);
  return list()[position];
}

const Datum& Datum::at(std::string_view name) const {
  const auto found = std::ranges::find(fields(), name, &Fields::value_type::first);
  if (found == fields().end()) fail("expected a field ", quote(name), " in ", *this);
  return found->second;
}

const Datum& Datum::operator[](std::string_view name) const {
  static const Datum kNull;
  if (!is(Kind::kFields)) return kNull;
  const auto found = std::ranges::find(fields(), name, &Fields::value_type::first);
  return found == fields().end() ? kNull : found->second;
}

std::string to_string(Datum::Kind kind) {
  constexpr const char* kNames[] = {"nothing",  "true or false", "an integer", "a number",
                                    "a string", "a tensor",      "a list",     "named fields"};
  return kNames[static_cast<int>(kind)];
}

std::string summary(const Datum& datum) {
  using enum Datum::Kind;
  std::vector<std::string> parts;
  switch (datum.kind()) {
    case kNull: return "null";
    case kFlag: return datum.flag() ? "true" : "false";
    case kInteger: return to_string(datum.integer());
    case kReal: return float_to_string(datum.real());
    case kText: return quote(datum.text());
    case kTensor: return to_string(datum.tensor());
    case kList:
      for (const Datum& item : datum.list())
        parts.push_back(item.is(kList) ? "[...]" : item.is(kFields) ? "{...}" : to_string(item));
      return cat("[", shortened(parts), "]");
    case kFields:
      for (const auto& [name, field] : datum.fields()) parts.push_back(cat(quote(name), ": ..."));
      return cat("{", shortened(parts), "}");
  }
  bug("a datum of no kind");
}

}  // namespace kiln
