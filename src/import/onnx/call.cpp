#include "import/onnx/call.h"

#include "import/onnx/schedule.h"
#include "import/onnx/translator.h"
#include "import/onnx/types.h"
#include "onnx/schema.pb.h"
#include "ops/sources.h"

namespace kiln::onnx {
namespace {

using Stored = proto::Attribute;

/// By their numbers.
constexpr std::string_view kKinds[] = {"of another kind",  "a float", "an integer",       "a string",
                                       "a tensor",         "a graph", "a list of floats", "a list of integers",
                                       "a list of strings"};

}  // namespace

Call::Call(Translator& translator, Draft& draft, const proto::Node& node, std::int64_t opset, Items inputs)
    : translator_(translator), draft_(draft), node_(node), opset_(opset), inputs_(std::move(inputs)) {}

std::int64_t Call::output_count() const { return node_.outputs_size(); }

bool Call::has_output_from(std::size_t first) const {
  for (int position = first; position < node_.outputs_size(); ++position) {
    if (!node_.outputs(position).empty()) return true;
  }
  return false;
}

Item Call::optional_item(std::size_t position) {
  read_inputs_.insert(position);
  return position < inputs_.size() ? inputs_[position] : Item();
}

Item Call::item(std::size_t position) {
  Item given = optional_item(position);
  if (!given) fail("its input ", position, " is missing");
  return given;
}

Items Call::items_from(std::size_t first) {
  Items items;
  for (std::size_t position = first; position < inputs_.size(); ++position) items.push_back(item(position));
  return items;
}

Item Call::sequence(std::size_t position) {
  Item given = unwrapped(draft_, item(position));
  if (!form_of(given).is_sequence) fail("its input ", position, " must be a sequence, not ", form_of(given));
  return given;
}

Value Call::optional_input(std::size_t position) { return optional_item(position) ? input(position) : Value(); }
Value Call::input(std::size_t position) { return tensor_in(draft_, item(position)); }

Values Call::inputs() {
  Values values{input(0)};
  while (values.size() < inputs_.size()) values.push_back(input(values.size()));
  return values;
}

const Stored* Call::find(std::string_view name) const {
  for (const Stored& attribute : node_.attributes()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

bool Call::has(std::string_view name) const { return find(name) != nullptr; }

const Stored* Call::read(std::string_view name, int kind, bool required) {
  read_attributes_.emplace(name);
  const Stored* attribute = find(name);
  if (!attribute && required) fail("the attribute ", quote(name), " is missing");
  if (attribute && attribute->kind() != kind) {
    fail("the attribute ", quote(name), " must be ", kKinds[kind], ", but is ", kKinds[attribute->kind()]);
  }
  return attribute;
}

std::int64_t Call::integer(std::string_view name, std::optional<std::int64_t> fallback) {
  const Stored* attribute = read(name, Stored::INTEGER, !fallback);
  return attribute ? attribute->integer() : *fallback;
}

double Call::real(std::string_view name, std::optional<double> fallback) {
  const Stored* attribute = read(name, Stored::REAL, !fallback);
  return attribute ? attribute->real() : static_cast<float>(*fallback);
}

std::string Call::text(std::string_view name, std::optional<std::string> fallback) {
  const Stored* attribute = read(name, Stored::TEXT, !fallback);
  return attribute ? attribute->text() : *fallback;
}

Ints Call::integers(std::string_view name, std::optional<Ints> fallback) {
  const Stored* attribute = read(name, Stored::INTEGERS, !fallback);
  return attribute ? Ints(attribute->integers().begin(), attribute->integers().end()) : *fallback;
}

std::vector<double> Call::reals(std::string_view name) {
  const Stored* attribute = read(name, Stored::REALS, false);
  if (!attribute) return {};
  return {attribute->reals().begin(), attribute->reals().end()};
}

std::vector<std::string> Call::texts(std::string_view name) {
  const Stored* attribute = read(name, Stored::TEXTS, false);
  if (!attribute) return {};
  return {attribute->texts().begin(), attribute->texts().end()};
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) {
  return fallback && !has(name) ? *fallback : element_type(integer(name));
}

Value Call::constant(std::string_view name) {
  const Stored& attribute = *read(name, has(name) ? find(name)->kind() : Stored::TENSOR, true);
  const std::vector<double> reals(attribute.reals().begin(), attribute.reals().end());
  switch (attribute.kind()) {
    case Stored::TENSOR: return ops::constant(graph(), translator_.tensor(attribute.tensor()));
    case Stored::REAL: return ops::scalar(graph(), DType::kFloat32, attribute.real());
    case Stored::INTEGER:
      return ops::constant(graph(), Tensor::of_integers(DType::kInt64, {}, Ints{attribute.integer()}));
    case Stored::REALS:
      return ops::constant(graph(), Tensor::of_floats(DType::kFloat32, {attribute.reals_size()}, reals));
    case Stored::INTEGERS:
      return ops::constant(graph(), Tensor::of_integers(DType::kInt64, {attribute.integers_size()}, integers(name)));
    default: fail("the attribute ", quote(name), " must hold numbers, but is ", kKinds[attribute.kind()]);
  }
}

Value Call::optional_argument(std::string_view name, std::size_t position, std::int64_t since) {
  if (opset_ >= since) return optional_input(position);
  return has(name) ? constant(name) : Value();
}

Value Call::argument(std::string_view name, std::size_t position, std::int64_t since) {
  return opset_ >= since ? input(position) : constant(name);
}

Ints Call::static_integers(Value x, std::string_view role) const {
  if (is_float(x.dtype())) fail("its ", role, " must be integers, not ", x.type());
  if (const std::optional<Ints> known = evaluator().known_integers(x)) return *known;
  draft_.demand(x, cat("its ", role));
}

Items Call::run_subgraph(std::string_view name, Draft& draft, const Items& arguments,
                         const std::optional<Dim>& iteration) {
  Items results = translator_.translate_subgraph(draft, read(name, Stored::GRAPH, true)->graph(), arguments, iteration);
  draft.graph().set_origins({name_of(node_)});
  return results;
}

Shape Call::iterations() const { return translator_.iterations(); }

bool Call::takes_vector(std::string_view name, int position) {
  const auto& inputs = read(name, Stored::GRAPH, true)->graph().inputs();
  return position < inputs.size() && inputs[position].type().tensor().shape().extents_size() == 1;
}

std::vector<DType> Call::declared_output_types(std::string_view name) {
  std::vector<DType> types;
  for (const proto::Declaration& output : read(name, Stored::GRAPH, true)->graph().outputs()) {
    types.push_back(read_type(output.name(), output.type()).dtype);
  }
  return types;
}

Nothing Call::nothing_of_type(std::string_view name) {
  const DeclaredInput type = read_type("", read(name, Stored::OTHER, true)->type());
  return {type.dtype, type.is_sequence};
}

void Call::expect_all_read() const {
  std::vector<std::string> unread;
  for (const Stored& attribute : node_.attributes()) {
    if (!read_attributes_.contains(attribute.name())) unread.push_back(cat("the attribute ", quote(attribute.name())));
  }
  for (std::size_t position = 0; position < inputs_.size(); ++position) {
    if (inputs_[position] && !read_inputs_.contains(position)) unread.push_back(cat("its input ", position));
  }
  if (!unread.empty()) unsupported(join(unread, " and "), unread.size() == 1 ? " is" : " are", " not supported");
}

}  // namespace kiln::onnx
