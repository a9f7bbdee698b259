#pragma once

#include "import/onnx/call.h"

namespace kiln::onnx {

/// For a node whose operator, `name`, a plug-in has. The plug-in is given all the attributes.
Items call_plugin(const std::string& name, const proto::Node& node, Call& call);

}  // namespace kiln::onnx
