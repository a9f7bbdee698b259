#include "import/onnx/types.h"

#include "import/onnx/tensors.h"
#include "onnx/schema.pb.h"
#include "support/error.h"

namespace kiln::onnx {

DeclaredInput read_type(const std::string& name, const proto::Type& type) {
  const proto::Type& value = type.has_maybe() ? type.maybe().content() : type;
  const proto::Type& element = value.has_sequence() ? value.sequence().content() : value;
  if (!element.has_tensor()) unsupported("only tensors, sequences of tensors, and optionals of either are supported");
  const proto::TensorType& tensor = element.tensor();
  DeclaredInput input{name, element_type(tensor.element_type()), std::nullopt, value.has_sequence(), type.has_maybe()};
  if (tensor.has_shape()) input.shape.emplace();
  for (const proto::Extent& extent : tensor.shape().extents()) {
    // Some exporters write an unknown extent as -1, and some as "?".
    if (extent.has_size() && extent.size() >= 0) {
      input.shape->emplace_back(extent.size());
    } else {
      input.shape->emplace_back(extent.symbol() == "?" ? "" : extent.symbol());
    }
  }
  return input;
}

}  // namespace kiln::onnx
