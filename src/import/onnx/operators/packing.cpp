// Codes of a few bits that share their words.
#include <algorithm>

#include "import/onnx/operators/operators.h"
#include "ops/block_formats.h"
#include "ops/digits.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Digits digits_of(Call& call) {
  if (!call.has("bits")) return {call.integer("radix"), call.integer("group_size")};
  if (call.has("radix") || call.has("group_size")) fail("it has both bits and a radix or a group_size");
  const std::int64_t bits = call.integer("bits");
  if (bits < 1 || bits > 8) fail("bits must be from 1 to 8, not ", bits);
  return {1 << bits};
}

DType word_type(DType dtype) {
  if (dtype != DType::kUint8 && dtype != DType::kUint32) fail("words must be uint8 or uint32, not ", dtype);
  return dtype;
}

Value pack(Call& call) {
  const Value codes = call.input(0);
  if (codes.dtype() != DType::kUint8) fail("codes must be uint8, not ", codes.dtype());
  const std::int64_t axis = call.integer("axis", -1);
  const DType word = word_type(call.dtype("output_type", DType::kUint8));
  return move_axis(pack_digits(move_axis(codes, axis, -1), digits_of(call), word), -1, axis);
}

Value unpack(Call& call) {
  word_type(call.input(0).dtype());
  const std::int64_t axis = call.integer("axis", -1);
  const Dim count = call.evaluator().extents(as_scalar(call.input(1)))[0];
  return move_axis(unpack_digits(move_axis(call.input(0), axis, -1), digits_of(call), count), -1, axis);
}

Value dequantize_packed(Call& call) {
  constexpr std::string_view kPrefix = "gguf:";
  const std::string format = call.text("format");
  if (!format.starts_with(kPrefix)) unsupported("format = ", quote(format), " is not supported");
  const Ints shape = call.integers("shape");
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
    fail("the shape ", shape, " is negative");
  const DType dtype = call.dtype("output_dtype", DType::kFloat32);
  if (!is_float(dtype)) fail("output_dtype must be a float, not ", dtype);
  return cast(decode_blocks(call.input(0), format.substr(kPrefix.size()), to_shape(shape)), dtype);
}

}  // namespace

Operators packing_operators() { return {{"DequantizePacked", dequantize_packed}, {"Pack", pack}, {"Unpack", unpack}}; }

}  // namespace kiln::onnx
