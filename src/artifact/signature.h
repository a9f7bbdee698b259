// Signatures as text.
#pragma once

#include <string>

#include "artifact/contents.h"

namespace kiln::artifact {

/// The type and shape of `port`: "float32[batch, 128]". Text from the model is quoted unless it is plain.
std::string type_of(const Port& port);

}  // namespace kiln::artifact
