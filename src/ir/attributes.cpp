#include "ir/attributes.h"

#include "support/error.h"

namespace kiln {
namespace {

template <typename T>
const T& get(const Attributes::Map& entries, std::string_view name, std::string_view kind) {
  const auto found = entries.find(name);
  if (found == entries.end()) fail("the attribute ", name, " is missing");
  const T* value = std::get_if<T>(&found->second.value);
  if (!value) fail("the attribute ", name, " must be ", kind);
  return *value;
}

}  // namespace

void Attributes::set(const std::string& name, Attribute attribute) {
  entries_.edit().insert_or_assign(name, std::move(attribute));
}

const Dim& Attributes::dim(std::string_view name) const { return get<Dim>(entries_, name, "an integer"); }
const Shape& Attributes::dims(std::string_view name) const { return get<Shape>(entries_, name, "a list"); }
double Attributes::real(std::string_view name) const { return get<double>(entries_, name, "a float"); }
DType Attributes::dtype(std::string_view name) const { return get<DType>(entries_, name, "an element type"); }
const std::string& Attributes::text(std::string_view name) const { return get<std::string>(entries_, name, "text"); }
const Tensor& Attributes::tensor(std::string_view name) const { return get<Tensor>(entries_, name, "a tensor"); }
const Graph& Attributes::region(std::string_view name) const { return *get<Region>(entries_, name, "a graph"); }

}  // namespace kiln
