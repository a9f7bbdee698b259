#include "import/keras/literals.h"

#include <algorithm>

#include "support/error.h"

namespace kiln::keras {
namespace {

using enum Datum::Kind;

void gather_numbers(const Datum& literal, std::span<const std::int64_t> shape, Datum::List& numbers) {
  if (shape.empty()) return numbers.push_back(literal);
  if (std::ssize(literal.list()) != shape[0]) fail("the rows of the array ", literal, " differ in length");
  for (const Datum& row : literal.list()) gather_numbers(row, shape.subspan(1), numbers);
}

std::optional<Datum> decode_object(const std::string& type, const Datum& object) {
  const Datum& config = object["config"];
  if (type == "__ellipsis__") return kEllipsis;
  if (type == "__slice__") return decode_literals(config);
  if (type == "__tuple__" || type == "TensorShape") {
    return decode_literals(config.is_null() ? object["items"] : config.at("value"));
  }
  // Arrays of strings stay as they are, for their layer to be refused.
  if ((type == "__numpy__" || type == "__tensor__") && parse_dtype(config.at("dtype").text())) {
    return tensor_of(config.at("value"), dtype_named(config["dtype"].text()));
  }
  return std::nullopt;
}

}  // namespace

Datum decode_literals(const Datum& document) {
  if (document.is(kList)) {
    Datum::List items;
    for (const Datum& item : document.list()) items.push_back(decode_literals(item));
    return items;
  }
  if (!document.is(kFields)) return document;
  // Keras 2.2 writes a NumPy number so.
  if (document["type"].is(kText) && document["type"].text() == "ndarray") return document.at("value");
  if (const Datum& type = document["class_name"]; type.is(kText)) {
    if (const std::optional<Datum> decoded = decode_object(type.text(), document)) return *decoded;
  }
  Datum::Fields fields;
  for (const auto& [name, field] : document.fields()) fields.emplace_back(name, decode_literals(field));
  return fields;
}

Tensor tensor_of(const Datum& literal, std::optional<DType> dtype) {
  if (literal.is(kTensor)) return literal.tensor();
  Ints shape;
  for (const Datum* row = &literal; row->is(kList); row = &row->list()[0]) {
    shape.push_back(std::ssize(row->list()));
    if (row->list().empty()) break;
  }
  Datum::List numbers;
  gather_numbers(literal, shape, numbers);
  const auto count = [&](Datum::Kind kind) { return std::ranges::count(numbers, kind, &Datum::kind); };
  if (count(kReal) > 0) return Tensor::of_floats(dtype.value_or(DType::kFloat32), shape, Datum(numbers).reals());
  return Tensor::of_integers(dtype.value_or(count(kFlag) > 0 ? DType::kBool : DType::kInt32), shape,
                             Datum(numbers).integers());
}

DType dtype_named(const std::string& name) {
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype) unsupported("the type ", quote(name), " is not supported");
  return *dtype;
}

Datum::Fields sorted_fields(const Datum& dictionary) {
  Datum::Fields fields = dictionary.fields();
  std::ranges::sort(fields, {}, &Datum::Fields::value_type::first);
  return fields;
}

}  // namespace kiln::keras
