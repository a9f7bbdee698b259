#include "import/tflite/parse.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "import/tflite/options.h"
#include "support/error.h"
#include "tflite/schema_generated.h"

namespace kiln::tflite {
namespace {

using Bytes = std::span<const std::byte>;

template <typename... Parts>
[[noreturn]] void damaged(const Parts&... parts) {
  fail("the TFLite model is truncated or damaged: ", parts...);
}

/// A vector that is left out is empty. Writers do not align wide elements, so they are copied as bytes.
template <typename To, typename From>
std::vector<To> numbers_of(const flatbuffers::Vector<From>* vector) {
  std::vector<From> items(vector ? vector->size() : 0);
  if (!items.empty()) std::memcpy(items.data(), vector->Data(), items.size() * sizeof(From));
  return {items.begin(), items.end()};
}

template <typename T>
std::vector<const T*> tables_of(const flatbuffers::Vector<flatbuffers::Offset<T>>* vector) {
  return vector ? std::vector<const T*>(vector->begin(), vector->end()) : std::vector<const T*>();
}

int index_among(std::int64_t index, std::size_t count, const char* what) {
  if (index < 0 || index >= count) damaged("there is no ", what, " ", index);
  return static_cast<int>(index);
}

/// Bytes that are in the flatbuffer, or else after it. The offset 1 is a writer's mark for none.
Bytes bytes_of(const flatbuffers::Vector<std::uint8_t>* inside, std::uint64_t offset, std::uint64_t size, Bytes file) {
  if (offset <= 1) return inside ? std::as_bytes(std::span(inside->data(), inside->size())) : Bytes();
  if (offset > file.size() || size > file.size() - offset) damaged("a buffer lies past its end");
  return file.subspan(offset, size);
}

void set_type(Declared& tensor, stored::ElementType type) {
  using enum stored::ElementType;
  const auto set = [&](Declared::Kind kind, DType dtype) { tensor.kind = kind, tensor.dtype = dtype; };
  tensor.type_name = type == boolean ? "bool" : EnumNameElementType(type);
  if (tensor.type_name.empty()) tensor.type_name = cat("number ", static_cast<int>(type));
  if (type == complex64) set(Declared::Kind::kComplex, DType::kUint64);
  if (type == resource) set(Declared::Kind::kHandle, DType::kInt64);
  if (const std::optional<DType> dtype = parse_dtype(tensor.type_name)) set(Declared::Kind::kNumbers, *dtype);
  if (is_integer(tensor.dtype) && is_storage_only(tensor.dtype)) {
    tensor.packed_bits = bits_of(tensor.dtype);
    tensor.dtype = is_signed_integer(tensor.dtype) ? DType::kInt8 : DType::kUint8;
  }
}

Quantization parse_quantization(const stored::Quantization& source, std::size_t rank, std::size_t tensor_count) {
  Quantization result{numbers_of<double>(source.scales()), numbers_of<std::int64_t>(source.zero_points()),
                      source.axis()};
  if (result.scales == std::vector{0.0}) result.scales.clear();
  if (!std::ranges::all_of(result.scales, [](double scale) { return std::isfinite(scale) && scale >= 0; })) {
    damaged("a scale is negative or not finite");
  }
  if (std::ranges::any_of(result.zero_points, [](std::int64_t zero) { return zero != static_cast<int>(zero); })) {
    damaged("a zero point is out of range");
  }
  result.zero_points.resize(result.scales.size(), result.zero_points.empty() ? 0 : result.zero_points[0]);
  // Old converters give a bias the axis of its weights.
  if (rank == 1) result.axis = 0;

  if (const stored::Blocks* blocks = source.scheme_as_Blocks(); blocks && rank > 0) {
    Ints shape = numbers_of<std::int64_t>(blocks->shape());
    if (shape.empty()) {
      shape.assign(rank, 1);
      shape.back() = blocks->size();
    }
    if (shape.size() != rank || std::ranges::min(shape) < 1) damaged("a tensor has blocks of the shape ", shape);
    const int zero_points = blocks->zero_points();
    result.blocks = {index_among(blocks->scales(), tensor_count, "tensor"),
                     zero_points < 0 ? kAbsent : index_among(zero_points, tensor_count, "tensor"), shape};
  } else if (source.scheme_type() != stored::Scheme::NONE) {
    unsupported("quantisation with custom parameters, or along several axes, is not supported");
  }
  return result;
}

Ints positions_of(stored::Positions type, const void* table) {
  const auto values = [](const auto* list) { return list ? numbers_of<std::int64_t>(list->values()) : Ints(); };
  switch (type) {
    case stored::Positions::Int32s: return values(static_cast<const stored::Int32s*>(table));
    case stored::Positions::Uint16s: return values(static_cast<const stored::Uint16s*>(table));
    case stored::Positions::Uint8s: return values(static_cast<const stored::Uint8s*>(table));
    default: return {};
  }
}

Sparsity parse_sparsity(const stored::Sparsity& source) {
  Sparsity result{numbers_of<std::int64_t>(source.order()), numbers_of<std::int64_t>(source.blocked_axes())};
  for (const stored::Level* level : tables_of(source.levels())) {
    result.levels.push_back({level->extent(), level->compressed(), positions_of(level->starts_type(), level->starts()),
                             positions_of(level->coordinates_type(), level->coordinates())});
  }
  return result;
}

/// Inputs and outputs have the first claim to their names.
void name_uniquely(Subgraph& subgraph) {
  std::vector<int> order = subgraph.inputs;
  order.insert(order.end(), subgraph.outputs.begin(), subgraph.outputs.end());
  for (std::size_t index = 0; index < subgraph.tensors.size(); ++index) order.push_back(index);
  std::set<std::string> taken;
  std::set<int> named;
  for (const int index : order) {
    if (!named.insert(index).second) continue;
    std::string& name = subgraph.tensors[index].name;
    if (name.empty()) name = cat("tensor_", index);
    while (!taken.insert(name).second) name += cat("_", index);
  }
}

class Parser {
 public:
  explicit Parser(Bytes file)
      : file_(file),
        verifier_(reinterpret_cast<const std::uint8_t*>(file.data()),
                  std::min<std::size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1)) {
    if (!stored::VerifyModelBuffer(verifier_)) damaged("its flatbuffer is not valid");
    buffers_ = tables_of(root().buffers());
    operators_ = tables_of(root().operators());
  }

  Model model() {
    Model model;
    for (const stored::Subgraph* source : tables_of(root().subgraphs())) model.subgraphs.push_back(subgraph(*source));
    if (model.subgraphs.empty()) damaged("it has no subgraph");
    for (const stored::Signature* source : tables_of(root().signatures())) {
      const int index = index_among(source->subgraph(), model.subgraphs.size(), "subgraph");
      const Subgraph& subgraph = model.subgraphs[index];
      model.signatures.push_back({flatbuffers::GetString(source->key()), index,
                                  ports(tables_of(source->inputs()), subgraph),
                                  ports(tables_of(source->outputs()), subgraph)});
    }
    return model;
  }

 private:
  const stored::Model& root() const { return *stored::GetModel(file_.data()); }

  static std::vector<Port> ports(const std::vector<const stored::Port*>& sources, const Subgraph& subgraph) {
    std::vector<Port> result;
    for (const stored::Port* port : sources) {
      result.push_back(
          {flatbuffers::GetString(port->key()), index_among(port->tensor(), subgraph.tensors.size(), "tensor")});
    }
    return result;
  }

  static std::vector<int> indices(const flatbuffers::Vector<int>* source, const Subgraph& subgraph,
                                  bool optional = false) {
    std::vector<int> result = numbers_of<int>(source);
    for (const int index : result) {
      if (!optional || index != kAbsent) index_among(index, subgraph.tensors.size(), "tensor");
    }
    return result;
  }

  Subgraph subgraph(const stored::Subgraph& source) {
    Subgraph result;
    const auto tensors = tables_of(source.tensors());
    for (const stored::Tensor* each : tensors) result.tensors.push_back(tensor(*each, tensors.size()));
    result.inputs = indices(source.inputs(), result);
    result.outputs = indices(source.outputs(), result);
    for (const stored::Node* each : tables_of(source.nodes())) result.nodes.push_back(node(*each, result));
    name_uniquely(result);
    return result;
  }

  Declared tensor(const stored::Tensor& source, std::size_t tensor_count) const {
    Declared result{.name = flatbuffers::GetString(source.name()),
                    .shape = numbers_of<std::int64_t>(source.shape()),
                    .open_shape = numbers_of<std::int64_t>(source.open_shape()),
                    .is_variable = source.is_variable()};
    set_type(result, source.type());
    if (result.open_shape.size() != result.shape.size()) result.open_shape = result.shape;
    if (source.quantization()) {
      result.quantization = parse_quantization(*source.quantization(), result.shape.size(), tensor_count);
    }
    if (source.sparsity()) result.sparsity = parse_sparsity(*source.sparsity());
    if (source.external_buffer() != 0) {
      unsupported("the tensor ", quote(result.name), " is in another file; save the model with its weights inside");
    }
    // Buffer 0 is empty by convention, and need not be there.
    if (source.buffer() != 0 || !buffers_.empty()) {
      const stored::Buffer& buffer = *buffers_[index_among(source.buffer(), buffers_.size(), "buffer")];
      result.bytes = bytes_of(buffer.bytes(), buffer.offset(), buffer.size(), file_);
    }
    return result;
  }

  Node node(const stored::Node& source, const Subgraph& subgraph) {
    const stored::Operator& kind = *operators_[index_among(source.operator_index(), operators_.size(), "operator")];
    // The code outgrew its byte, and a file may have only one of the two fields.
    const auto code = std::max(kind.code(), static_cast<stored::Builtin>(kind.short_code()));
    Node result{
        .operator_name = EnumNameBuiltin(code),
        .is_custom = code == stored::Builtin::CUSTOM,
        .inputs = indices(source.inputs(), subgraph, true),
        .outputs = indices(source.outputs(), subgraph),
        .intermediates = indices(source.intermediates(), subgraph, true),
        .custom_options = bytes_of(source.custom_options(), source.custom_offset(), source.custom_size(), file_)};
    if (result.is_custom) result.operator_name = flatbuffers::GetString(kind.custom_name());
    if (result.operator_name.empty()) result.operator_name = cat("operator ", static_cast<int>(code));
    if (source.options_type() != stored::Options::NONE) {
      result.options = options(source.options(), *stored::OptionsTypeTable(), static_cast<int>(source.options_type()));
    } else if (const auto type = source.later_options_type(); type != stored::LaterOptions::NONE) {
      result.options = options(source.later_options(), *stored::LaterOptionsTypeTable(), static_cast<int>(type));
    }
    return result;
  }

  Datum::Fields options(const void* table, const flatbuffers::TypeTable& members, int member) {
    // The verifier has passed over the members of a union that the schema leaves out.
    if (!verifier_.VerifyTable(static_cast<const stored::Empty*>(table))) damaged("a node's options are not valid");
    return table ? read_options(*static_cast<const flatbuffers::Table*>(table), members, member) : Datum::Fields();
  }

  Bytes file_;
  flatbuffers::Verifier verifier_;
  std::vector<const stored::Buffer*> buffers_;
  std::vector<const stored::Operator*> operators_;
};

}  // namespace

Model parse_model(const ModelFile& file) {
  Model model = Parser(file.bytes).model();
  model.owner = file.owner;
  return model;
}

}  // namespace kiln::tflite
