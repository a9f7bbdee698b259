// One layer, as its converter sees it.
#pragma once

#include "import/network/network.h"

namespace kiln::network {

class Call : public BasicCall {
 public:
  Call(Draft& draft, const Layer& layer, Items inputs)
      : BasicCall(draft, std::move(inputs), layer.attributes), layer_(layer) {}

  const Layer& layer() const { return layer_; }
  std::int64_t output_count() const { return std::ssize(layer_.outputs); }

  /// These take one number or a list, and give none for an attribute that is absent.
  Ints all_integers(std::string_view name);
  std::vector<double> all_reals(std::string_view name);
  /// One for each of `count` axes, which may all have the same one.
  Ints per_axis(std::string_view name, std::int64_t count, std::optional<std::int64_t> fallback = {});
  /// An axis of `x`, counted from the start.
  std::int64_t axis(std::string_view name, Value x, std::optional<std::int64_t> fallback = {});

  /// Elements that the layer holds itself, in the shape that it needs, named after it and `role`. Floats become
  /// float32.
  Value weight(const Tensor& elements, const Shape& shape, const std::string& role);

 private:
  const Layer& layer_;
};

using Row = Converter<Call>;
using Rows = std::vector<Row>;

/// The items of a list, the elements of a tensor, nothing for null, and otherwise `datum` alone.
Datum::List items_of(const Datum& datum);
Ints integers_of(const Datum& datum);
Names names_of(const Datum& datum);
/// For a field that is left out when it is zero or empty.
std::int64_t integer_or_zero(const Datum& datum);
std::string text_or_empty(const Datum& datum);
/// Floats as a vector, whether they came as text or in binary.
Tensor floats_of(const Datum& datum);

}  // namespace kiln::network
