// ONNX's element types and stored tensors.
#pragma once

#include "import/model_file.h"
#include "import/onnx/parse.h"
#include "import/side_files.h"
#include "ir/tensor.h"

namespace kiln::onnx {

/// The type that ONNX gives this number.
DType element_type(std::int64_t code);

/// A view of `file` or of its external data, unless the elements are listed one by one or have fewer than 8 bits.
Tensor read_tensor(const proto::Tensor& tensor, const ModelFile& file, SideFiles& external);

}  // namespace kiln::onnx
