// Protobuf copies every field that it parses, and nearly all of a model is its weights. So it is given an outline of
// the file, in which the elements of each tensor are replaced by their position.
#include "import/onnx/parse.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <climits>

#include "import/onnx/onnx.h"
#include "onnx/schema.pb.h"
#include "support/error.h"

namespace kiln::onnx {
namespace {

namespace io = google::protobuf::io;
using Wire = google::protobuf::internal::WireFormatLite;

enum class Part { kOther, kModel, kFunction, kGraph, kNode, kAttribute, kTensor, kElements };

constexpr int kRawElementsField = 9;

/// The fields that lead from a model to the elements of its tensors.
struct Nesting {
  Part outer;
  int field;
  Part inner;
};
constexpr Nesting kNestings[] = {
    {Part::kModel, proto::Model::kGraphFieldNumber, Part::kGraph},
    {Part::kModel, proto::Model::kFunctionsFieldNumber, Part::kFunction},
    {Part::kFunction, proto::Function::kNodesFieldNumber, Part::kNode},
    {Part::kFunction, proto::Function::kDefaultsFieldNumber, Part::kAttribute},
    {Part::kGraph, proto::Graph::kNodesFieldNumber, Part::kNode},
    {Part::kGraph, proto::Graph::kWeightsFieldNumber, Part::kTensor},
    {Part::kNode, proto::Node::kAttributesFieldNumber, Part::kAttribute},
    {Part::kAttribute, proto::Attribute::kTensorFieldNumber, Part::kTensor},
    {Part::kAttribute, proto::Attribute::kGraphFieldNumber, Part::kGraph},
    {Part::kTensor, kRawElementsField, Part::kElements},
    // A packed list of floats is laid out as raw elements are.
    {Part::kTensor, proto::Tensor::kFloatsFieldNumber, Part::kElements},
};

Part part_at(Part outer, std::uint32_t tag) {
  for (const Nesting& nesting : kNestings) {
    if (nesting.outer == outer && tag == Wire::MakeTag(nesting.field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      return nesting.inner;
    }
  }
  return Part::kOther;
}

void expect_intact(bool intact, const io::CodedInputStream& input) {
  if (!intact) fail("the ONNX model is truncated or damaged, at byte ", input.CurrentPosition());
}

/// The outline of the message that runs up to the limit of `input`.
std::string outline(Part part, io::CodedInputStream& input) {
  std::string result;
  io::StringOutputStream stream(&result);
  io::CodedOutputStream output(&stream);
  while (input.BytesUntilLimit() > 0) {
    const std::uint32_t tag = input.ReadTag();
    const Part inner = part_at(part, tag);
    if (inner == Part::kOther) {
      expect_intact(Wire::SkipField(&input, tag, &output), input);
      continue;
    }
    int length = 0;
    expect_intact(input.ReadVarintSizeAsInt(&length) && length <= input.BytesUntilLimit(), input);
    if (inner != Part::kElements) {
      const auto [limit, budget] = input.IncrementRecursionDepthAndPushLimit(length);
      expect_intact(budget >= 0, input);
      Wire::WriteBytes(Wire::GetTagFieldNumber(tag), outline(inner, input), &output);
      input.PopLimit(limit);
      input.DecrementRecursionDepth();
    } else if (length > 0) {
      Wire::WriteUInt64(proto::Tensor::kOffsetFieldNumber, input.CurrentPosition(), &output);
      Wire::WriteUInt64(proto::Tensor::kLengthFieldNumber, length, &output);
      input.Skip(length);
    }
  }
  output.Trim();
  return result;
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) {
  // The format has no magic number. Writers put fields in order, and the first is the format's version: a small number,
  // followed by a field that is a string, a message or the model's own version.
  constexpr std::uint8_t kVersionTag = 0x08;
  constexpr std::uint8_t kNextTags[] = {0x12, 0x1A, 0x22, 0x28, 0x32, 0x3A, 0x42};
  if (bytes.size() < 3) return false;
  const auto* start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  return start[0] == kVersionTag && start[1] < 0x80 && std::ranges::count(kNextTags, start[2]) > 0;
}

proto::Model parse_model(std::span<const std::byte> bytes) {
  if (bytes.size() >= INT_MAX) fail("an ONNX file cannot exceed 2 GiB: save its weights as external data");
  io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  proto::Model model;
  if (!model.ParseFromString(outline(Part::kModel, input))) fail("the ONNX model is damaged");
  if (!model.has_graph()) fail("the ONNX model is truncated or damaged: it has no graph");
  return model;
}

proto::Tensor parse_tensor(std::span<const std::byte> bytes) {
  if (bytes.size() >= INT_MAX) fail("an ONNX file cannot exceed 2 GiB");
  if (bytes.empty()) fail("it is empty");
  io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  proto::Tensor tensor;
  if (!tensor.ParseFromString(outline(Part::kTensor, input))) fail("the ONNX tensor is damaged");
  return tensor;
}

}  // namespace kiln::onnx
