#include "import/onnx/call.h"

#include <algorithm>
#include "import/onnx/schedule.h"
#include "import/onnx/translator.h"
#include "import/onnx/types.h"
#include "onnx/schema.pb.h"
#include "ops/sources.h"

namespace kiln::onnx {
namespace {

using Stored = proto::Attribute;

/// Tensors, graphs and types stay in the node until they are asked for. Here they have no fields.
Datum datum_of(const Stored& attribute) {
  switch (attribute.kind()) {
    case Stored::REAL: return attribute.real();
    case Stored::INTEGER: return attribute.integer();
    case Stored::TEXT: return attribute.text();
    case Stored::REALS: return Datum::list_of(attribute.reals());
    case Stored::INTEGERS: return Datum::list_of(attribute.integers());
    case Stored::TEXTS: return Datum::list_of(attribute.texts());
    default: return Datum::Fields();
  }
}

Datum::Fields attributes_of(const proto::Node& node) {
  Datum::Fields fields;
  for (const Stored& attribute : node.attributes()) fields.emplace_back(attribute.name(), datum_of(attribute));
  return fields;
}

}  // namespace

Call::Call(Translator& translator, Draft& draft, const proto::Node& node, std::int64_t opset, Items inputs)
    : BasicCall(draft, std::move(inputs), attributes_of(node)), translator_(translator), node_(node), opset_(opset) {}

std::int64_t Call::output_count() const { return node_.outputs_size(); }

bool Call::has_output_from(std::size_t first) const {
  for (int position = first; position < node_.outputs_size(); ++position) {
    if (!node_.outputs(position).empty()) return true;
  }
  return false;
}

const Stored& Call::stored(std::string_view name) {
  if (attribute(name).is_null()) fail("the attribute ", quote(name), " is missing");
  return *std::ranges::find(node_.attributes(), name, &Stored::name);
}

const proto::Graph& Call::subgraph(std::string_view name) {
  if (stored(name).kind() != Stored::GRAPH) fail("the attribute ", quote(name), " must be a graph");
  return stored(name).graph();
}

double Call::real(std::string_view name, std::optional<double> fallback) {
  return static_cast<float>(BasicCall::real(name, fallback));
}

DType Call::dtype(std::string_view name, std::optional<DType> fallback) {
  return fallback && !has(name) ? *fallback : element_type(integer(name));
}

Value Call::constant(std::string_view name) {
  const Stored& attribute = stored(name);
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
    default: fail("the attribute ", quote(name), " must hold numbers");
  }
}

Value Call::optional_argument(std::string_view name, std::size_t position, std::int64_t since) {
  if (opset_ >= since) return optional_input(position);
  return has(name) ? constant(name) : Value();
}

Value Call::argument(std::string_view name, std::size_t position, std::int64_t since) {
  return opset_ >= since ? input(position) : constant(name);
}

Items Call::run_subgraph(std::string_view name, Draft& draft, const Items& arguments,
                         const std::optional<Dim>& iteration) {
  Items results = translator_.translate_subgraph(draft, subgraph(name), arguments, iteration);
  draft.graph().set_origins({name_of(node_)});
  return results;
}

Shape Call::iterations() const { return translator_.iterations(); }

bool Call::takes_vector(std::string_view name, int position) {
  const auto& inputs = subgraph(name).inputs();
  return position < inputs.size() && inputs[position].type().tensor().shape().extents_size() == 1;
}

std::vector<DType> Call::declared_output_types(std::string_view name) {
  std::vector<DType> types;
  for (const proto::Declaration& output : subgraph(name).outputs()) {
    types.push_back(read_type(output.name(), output.type()).dtype);
  }
  return types;
}

Nothing Call::nothing_of_type(std::string_view name) {
  const DeclaredInput type = read_type("", stored(name).type());
  return {type.dtype, type.is_sequence};
}

}  // namespace kiln::onnx
