// A function refers to a node's outputs by the names that its operator declares, and a GraphDef does not list those.
#pragma once

#include <string_view>

#include "import/tensorflow/parse.h"

namespace kiln::tensorflow {

/// An operator that is not known to have several outputs has one, which may be a list.
int output_position(const proto::NodeDef& node, std::string_view output);

}  // namespace kiln::tensorflow
