#include "import/tensorflow/tensors.h"

#include <algorithm>

#include "ops/joining.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

constexpr int kReferenceOffset = proto::DT_FLOAT_REF - proto::DT_FLOAT;

template <typename Numbers>
std::vector<std::byte> copy_of(const Numbers& numbers) {
  const auto bytes = std::as_bytes(std::span(numbers.data(), numbers.size()));
  return {bytes.begin(), bytes.end()};
}

/// The elements that are listed one by one, as a vector.
Tensor listed_elements(const proto::TensorProto& stored, DType dtype) {
  const auto as_is = [&](const auto& numbers) { return Tensor(dtype, {std::ssize(numbers)}, copy_of(numbers)); };
  switch (dtype) {
    case DType::kFloat32: return as_is(stored.float_val());
    case DType::kFloat64: return as_is(stored.double_val());
    case DType::kInt64: return as_is(stored.int64_val());
    case DType::kUint32: return as_is(stored.uint32_val());
    case DType::kUint64: return as_is(stored.uint64_val());
    case DType::kBool: return as_is(stored.bool_val());
    case DType::kFloat16:
    case DType::kBfloat16: return as_is(std::vector<std::uint16_t>(stored.half_val().begin(), stored.half_val().end()));
    default: break;
  }
  if (is_float(dtype)) return as_is(stored.float8_val());
  return Tensor::of_integers(dtype, {stored.int_val_size()}, Ints(stored.int_val().begin(), stored.int_val().end()));
}

}  // namespace

std::string type_name(int type) {
  switch (type > kReferenceOffset ? type - kReferenceOffset : type) {
    case proto::DT_HALF: return "float16";
    case proto::DT_FLOAT: return "float32";
    case proto::DT_DOUBLE: return "float64";
    default: break;
  }
  if (!proto::DataType_IsValid(type)) return cat("number ", type);
  std::string name = proto::DataType_Name(type % kReferenceOffset).substr(std::string_view("DT_").size());
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return name;
}

DType dtype_named(const std::string& name) {
  if (const std::optional<DType> dtype = parse_dtype(name.starts_with('q') ? name.substr(1) : name)) return *dtype;
  unsupported("tensors of the type ", quote(name), " are not supported");
}

std::optional<DType> part_type(std::string_view name) {
  if (name == "complex64") return DType::kFloat32;
  return name == "complex128" ? std::optional(DType::kFloat64) : std::nullopt;
}

std::optional<Ints> read_shape(const proto::Shape& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  Ints extents;
  for (const proto::Shape::Axis& axis : shape.dim()) extents.push_back(std::max<std::int64_t>(axis.size(), -1));
  return extents;
}

Value add_constant(Graph& graph, const proto::TensorProto& stored, const ModelFile& file) {
  const DType dtype = dtype_named(type_name(stored.dtype()));
  const std::optional<Ints> shape = read_shape(stored.tensor_shape());
  if (!shape || std::ranges::count(*shape, -1) > 0) fail("the shape of a constant must be known");
  if (stored.length() > 0) {
    if (stored.offset() > file.bytes.size() || stored.length() > file.bytes.size() - stored.offset()) {
      fail("the elements of a constant lie outside the file");
    }
    return ops::constant(graph, {dtype, *shape, file.bytes.subspan(stored.offset(), stored.length()), file.owner});
  }
  if (!stored.tensor_content().empty()) return ops::constant(graph, {dtype, *shape, copy_of(stored.tensor_content())});

  const Tensor listed = listed_elements(stored, dtype);
  const std::int64_t missing = product(to_shape(*shape)).value() - listed.size();
  if (listed.size() == 0) return ops::full(graph, {dtype, to_shape(*shape)}, 0);
  if (listed.size() == 1) return ops::broadcast_to(ops::constant(graph, listed.reshaped({})), to_shape(*shape));
  if (missing <= 0) return ops::constant(graph, listed.reshaped(*shape));
  const Value first = ops::constant(graph, listed);
  const Value rest = ops::broadcast_to(ops::slice_axis(first, 0, listed.size() - 1, 1), {missing});
  return ops::reshape(ops::concat({first, rest}, 0), to_shape(*shape));
}

Value add_constant_part(Graph& graph, const proto::TensorProto& stored, const ModelFile& file, bool imaginary) {
  proto::TensorProto part = stored;
  part.set_dtype(stored.dtype() == proto::DT_COMPLEX64 ? proto::DT_FLOAT : proto::DT_DOUBLE);
  if (stored.length() > 0 || !stored.tensor_content().empty()) {
    part.mutable_tensor_shape()->add_dim()->set_size(2);
    return ops::squeeze(ops::slice_axis(add_constant(graph, part, file), -1, Dim(imaginary), 1), {-1});
  }
  for (int i = imaginary; i < stored.scomplex_val_size(); i += 2) part.add_float_val(stored.scomplex_val(i));
  for (int i = imaginary; i < stored.dcomplex_val_size(); i += 2) part.add_double_val(stored.dcomplex_val(i));
  return add_constant(graph, part, file);
}

}  // namespace kiln::tensorflow
