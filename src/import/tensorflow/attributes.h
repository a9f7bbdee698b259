// The attributes of a node.
#pragma once

#include <string_view>

#include "import/datum.h"
#include "import/tensorflow/parse.h"

namespace kiln::tensorflow {

/// One with nothing in it, if the node has none of that name.
const proto::AttrValue& attribute_of(const proto::NodeDef& node, std::string_view name);

/// All but those that begin with "_". A type or a function is its name, a shape is a list or else null, and a tensor
/// is left as a flag.
Datum::Fields read_attributes(const proto::NodeDef& node);

}  // namespace kiln::tensorflow
