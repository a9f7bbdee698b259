#include "import/onnx/parse.h"

#include <algorithm>
#include <climits>

#include "import/onnx/onnx.h"
#include "import/protobuf_outline.h"
#include "onnx/schema.pb.h"
#include "support/error.h"

namespace kiln::onnx {
namespace {

enum Part { kModel = 1, kFunction, kGraph, kNode, kAttribute, kTensor };

constexpr int kRawElementsField = 9;

/// The fields that lead from a model to the elements of its tensors.
constexpr OutlineRules::Nesting kNestings[] = {
    {kModel, proto::Model::kGraphFieldNumber, kGraph},
    {kModel, proto::Model::kFunctionsFieldNumber, kFunction},
    {kFunction, proto::Function::kNodesFieldNumber, kNode},
    {kFunction, proto::Function::kDefaultsFieldNumber, kAttribute},
    {kGraph, proto::Graph::kNodesFieldNumber, kNode},
    {kGraph, proto::Graph::kWeightsFieldNumber, kTensor},
    {kNode, proto::Node::kAttributesFieldNumber, kAttribute},
    {kAttribute, proto::Attribute::kTensorFieldNumber, kTensor},
    {kAttribute, proto::Attribute::kGraphFieldNumber, kGraph},
    {kTensor, kRawElementsField, OutlineRules::kElements},
    // A packed list of floats is laid out as raw elements are.
    {kTensor, proto::Tensor::kFloatsFieldNumber, OutlineRules::kElements},
};

constexpr OutlineRules kRules{kNestings, proto::Tensor::kOffsetFieldNumber, proto::Tensor::kLengthFieldNumber,
                              "the ONNX model"};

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
  proto::Model model;
  if (!model.ParseFromString(protobuf_outline(bytes, kModel, kRules))) fail("the ONNX model is damaged");
  if (!model.has_graph()) fail("the ONNX model is truncated or damaged: it has no graph");
  return model;
}

proto::Tensor parse_tensor(std::span<const std::byte> bytes) {
  if (bytes.size() >= INT_MAX) fail("an ONNX file cannot exceed 2 GiB");
  if (bytes.empty()) fail("it is empty");
  proto::Tensor tensor;
  if (!tensor.ParseFromString(protobuf_outline(bytes, kTensor, kRules))) fail("the ONNX tensor is damaged");
  return tensor;
}

}  // namespace kiln::onnx
