// The types that a model declares.
#pragma once

#include "import/inputs.h"
#include "import/onnx/parse.h"

namespace kiln::onnx {

/// What `type` says of something called `name`.
DeclaredInput read_type(const std::string& name, const proto::Type& type);

}  // namespace kiln::onnx
