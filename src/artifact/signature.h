// Signatures as text.
#pragma once

#include <string>

#include "artifact/contents.h"

namespace kiln::artifact {

/// The type and shape of `port`: "float32[batch, 128]". Text from the model is quoted unless it is plain.
std::string type_of(const Port& port);
/// The type of the sequence that two ports make: "sequence of float32[?, 4]".
std::string sequence_type_of(const Port& elements, const Port& shapes);

}  // namespace kiln::artifact
