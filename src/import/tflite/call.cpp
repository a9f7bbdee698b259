#include "import/tflite/call.h"

#include "import/tflite/codes.h"
#include "import/tflite/options.h"
#include "import/tflite/weights.h"
#include "ops/ops.h"
#include "ops/quantization.h"

namespace kiln::tflite {

using namespace ops;

Call::Call(Translator& translator, Scope& scope, const Node& node, Items inputs)
    : BasicCall(scope.draft, std::move(inputs),
                node.is_custom ? read_custom_options(node.custom_options) : node.options),
      translator_(translator),
      scope_(scope),
      node_(node) {}

const Declared& Call::declared(const std::vector<int>& tensors, std::size_t position, const char* role) const {
  if (position >= tensors.size() || tensors[position] == kAbsent) fail("its ", role, " ", position, " is missing");
  return scope_.subgraph.tensors[tensors[position]];
}

const Declared& Call::intermediate(std::size_t position) const {
  return declared(node_.intermediates, position, "intermediate tensor");
}

Value Call::number(std::size_t position) {
  const Declared& tensor = operand(position);
  if (tensor.kind != Declared::Kind::kNumbers) unsupported("it is not supported on ", tensor.type_name);
  if (tensor.is_quantized()) return dequantized(position);
  return is_float(tensor.dtype) ? as_wide_float(input(position)) : input(position);
}

Value Call::weights(std::size_t position) {
  const Declared& tensor = operand(position);
  if (!tensor.is_quantized() || tensor.dtype != DType::kUint8 || tensor.packed_bits) return number(position);
  // The first hybrid models are older than the type int8, and declare their signed weights as uint8.
  const Value codes = bitcast(input(position), DType::kInt8);
  return cast(codes, DType::kFloat32) * scales_for(codes, tensor);
}

Value Call::dequantized(std::size_t position) {
  const Value codes = input(position);
  const Declared& tensor = operand(position);
  const std::optional<Quantization::Blocks>& blocks = tensor.quantization.blocks;
  if (!blocks) return cast(centered(*this, position, DType::kInt32), DType::kFloat32) * scales_for(codes, tensor);

  if (codes.shape() != to_shape(tensor.shape)) unsupported("only weights can be quantised in blocks");
  const auto for_each_element = [&](int index) {
    Shape counts;
    for (std::int64_t axis = 0; axis < codes.rank(); ++axis) {
      counts.push_back(ceil_div(codes.dim(axis), blocks->shape[axis]));
    }
    Value x = reshape(weight(graph(), translator_.model(), scope_.subgraph.tensors[index]), counts);
    for (std::int64_t axis = 0; axis < codes.rank(); ++axis) {
      x = slice_axis(repeat(x, axis, blocks->shape[axis]), axis, 0, codes.dim(axis));
    }
    return cast(x, DType::kFloat32);
  };
  const Value reals = cast(codes, DType::kFloat32);
  return (blocks->zero_points == kAbsent ? reals : reals - for_each_element(blocks->zero_points)) *
         for_each_element(blocks->scales);
}

Value Call::state(std::size_t position, const Shape& shape) {
  const Value x = input(position);
  const std::optional<double> blank = uniform_value(x);
  return blank ? full(graph(), {x.dtype(), shape}, *blank) : reshape(x, shape);
}

void Call::update(std::size_t position, Value next) {
  const Declared& tensor = operand(position);
  // A state that the user gives, as an input, is theirs to keep.
  if (!tensor.is_variable || scope_.items.contains(node_.inputs[position])) return;
  translator_.variables().write(translator_.variable_name(scope_.subgraph, node_.inputs[position]),
                                cast(next, tensor.dtype), tensor);
}

}  // namespace kiln::tflite
