// What a node knows besides its operands.
#pragma once

#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "ir/dim.h"
#include "ir/shared.h"
#include "ir/tensor.h"

namespace kiln {

class Graph;

/// The body of an if or a while. It sees the symbols of the graph round it, but values only through its inputs.
using Region = std::shared_ptr<const Graph>;

struct Attribute {
  using Variant = std::variant<Dim, Shape, double, DType, std::string, Tensor, Region>;

  template <std::convertible_to<Variant> T>
  Attribute(T given) : value(std::move(given)) {}
  Attribute(const Ints& integers) : value(to_shape(integers)) {}

  bool operator==(const Attribute&) const = default;

  Variant value;
};

/// Named and typed. Asking for one that is absent, or of another type, fails.
class Attributes {
 public:
  using Map = std::map<std::string, Attribute, std::less<>>;

  Attributes() = default;
  Attributes(std::initializer_list<Map::value_type> entries) : entries_(entries) {}

  void set(const std::string& name, Attribute attribute);
  bool has(std::string_view name) const { return entries_->contains(name); }
  const Map& entries() const { return *entries_; }

  const Dim& dim(std::string_view name) const;
  const Shape& dims(std::string_view name) const;
  std::int64_t integer(std::string_view name) const { return dim(name).value(); }
  Ints integers(std::string_view name) const { return to_ints(dims(name)); }
  double real(std::string_view name) const;
  DType dtype(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const Tensor& tensor(std::string_view name) const;
  const Graph& region(std::string_view name) const;

  bool operator==(const Attributes&) const = default;

 private:
  Shared<Map> entries_;
};

}  // namespace kiln
