#include "import/pytorch/program.h"

#include <algorithm>

#include "ops/views.h"
#include "support/error.h"

namespace kiln::pytorch {
namespace {

/// Stands in for a size that came from data, and so had no value. Only whether a layout is dense depends on it.
constexpr std::int64_t kSomeSize = 1009;

/// The value that a size had in the example.
std::optional<std::int64_t> traced_size(const Datum& size) {
  const Datum& known = size["as_expr"].is_null() ? size["as_int"] : size["as_expr"]["hint"]["as_int"];
  return known.is_null() ? std::nullopt : std::optional(known.integer());
}

std::optional<Ints> traced_sizes(const Datum& sizes, std::optional<std::int64_t> fallback = {}) {
  Ints values;
  for (const Datum& size : sizes.list()) {
    const std::optional<std::int64_t> value = traced_size(size);
    if (!value && !fallback) return std::nullopt;
    values.push_back(value ? *value : *fallback);
  }
  return values;
}

bool is_dense_in(const Layout& layout, const Ints& order) {
  Dim expected = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (layout.sizes[*axis] != 1 && expected != layout.strides[*axis]) return false;
    expected = expected * layout.sizes[*axis];
  }
  return true;
}

std::string without_prefix(const std::string& text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

/// The operator that `name` applies in place, or else `name`.
std::string out_of_place(const std::string& name) {
  if (name.starts_with("__i") && name.ends_with("__")) return "__" + name.substr(3);
  return name.ends_with('_') && !name.ends_with("__") ? name.substr(0, name.size() - 1) : name;
}

}  // namespace

const std::pair<std::string, Datum>& alternative(const Datum& choice) {
  if (choice.fields().size() != 1) fail("expected one field in ", choice);
  return choice.fields()[0];
}

Names names_in(const Datum& argument) {
  Names names;
  if (argument.is(Datum::Kind::kList)) {
    for (const Datum& item : argument.list()) std::ranges::move(names_in(item), std::back_inserter(names));
  } else if (argument.is(Datum::Kind::kFields) && argument.fields().size() == 1) {
    const auto& [kind, content] = alternative(argument);
    return kind == "name" || kind == "as_name" ? Names{content.text()} : names_in(content);
  }
  return names;
}

ElementType element_type(std::int64_t code) {
  using enum DType;
  static const std::map<std::int64_t, ElementType> kTypes{
      {1, {kUint8}},           {2, {kInt8}},
      {3, {kInt16}},           {4, {kInt32}},
      {5, {kInt64}},           {6, {kFloat16}},
      {7, {kFloat32}},         {8, {kFloat64}},
      {9, {kFloat16, true}},   {10, {kFloat32, true}},
      {11, {kFloat64, true}},  {12, {kBool}},
      {13, {kBfloat16}},       {28, {kUint16}},
      {29, {kFloat8E4M3Fn}},   {30, {kFloat8E5M2}},
      {31, {kFloat8E4M3Fnuz}}, {32, {kFloat8E5M2Fnuz}},
      {33, {kFloat8E8M0Fnu}},  {34, {kUint32}},
      {35, {kUint64}},
  };
  if (!kTypes.contains(code)) unsupported("the element type ", code, " is not supported");
  return kTypes.at(code);
}

std::optional<Layout> Layout::of(const Datum& annotation) {
  const auto sizes = traced_sizes(annotation.at("sizes"), kSomeSize);
  const auto strides = traced_sizes(annotation.at("strides"));
  const auto offset = traced_size(annotation.at("storage_offset"));
  if (!sizes || !strides || !offset || sizes->size() != strides->size()) return std::nullopt;
  return Layout{*sizes, *strides, *offset};
}

std::optional<Ints> Layout::dense_order() const {
  Ints order = ops::axes_between(0, std::ssize(sizes));
  if (!is_contiguous()) std::ranges::sort(order, std::greater(), [&](auto axis) { return strides[axis]; });
  return is_dense_in(*this, order) ? std::optional(order) : std::nullopt;
}

bool Layout::is_contiguous() const { return is_dense_in(*this, ops::axes_between(0, std::ssize(sizes))); }

Statement::Statement(const Datum& node)
    : target(without_prefix(node.at("target").text(), "torch.ops.")),
      family(target),
      results(node.at("outputs").list()) {
  if (std::ranges::count(target, '.') == 2) {
    overload = target.substr(target.rfind('.') + 1);
    family = without_prefix(target.substr(0, target.rfind('.')), "aten.");
    is_in_place = out_of_place(family) != family;
    family = out_of_place(family);
  }
  for (const Datum& argument : node.at("inputs").list()) {
    const std::string& given = argument.at("name").text();
    arguments.emplace_back(given.empty()      ? cat(arguments.size())
                           : given == "input" ? "self"
                                              : given,
                           argument.at("arg"));
  }
  const Names produced = result_names();
  name = !node["name"].is_null() ? node["name"].text() : produced.empty() ? family : produced[0];
}

Names Statement::operand_names() const {
  Names names;
  for (const auto& [role, argument] : arguments) std::ranges::move(names_in(argument), std::back_inserter(names));
  return names;
}

Names Statement::result_names() const {
  Names names;
  for (const Datum& result : results) {
    const Names own = names_in(result);
    names.insert(names.end(), own.begin(), own.end());
    if (own.empty() && result["as_tensors"].is_null()) names.emplace_back();
  }
  return names;
}

Body::Body(const Datum& graph) : inputs(graph.at("inputs").list()), outputs(graph.at("outputs").list()) {
  for (const Datum& node : graph.at("nodes").list()) statements.emplace_back(node);
  const Datum::Fields& tensors = graph.at("tensor_values").fields();
  annotations.insert(tensors.begin(), tensors.end());
  constexpr std::pair<const char*, DType> kTables[] = {
      {"sym_int_values", DType::kInt64}, {"sym_bool_values", DType::kBool}, {"sym_float_values", DType::kFloat64}};
  for (const auto& [table, dtype] : kTables) {
    for (const auto& [name, annotation] : graph[table].is_null() ? Datum::Fields() : graph[table].fields()) {
      if (annotations.emplace(name, annotation).second) number_types[name] = dtype;
    }
  }
}

const Datum& Body::annotation(const std::string& name) const {
  const auto found = annotations.find(name);
  if (found == annotations.end()) fail("the model has no tensor named ", quote(name));
  return found->second;
}

}  // namespace kiln::pytorch
