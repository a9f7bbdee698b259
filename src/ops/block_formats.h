// The quantised formats of GGUF files, in which each block of elements carries its own scales.
#pragma once

#include <string_view>

#include "ir/graph.h"

namespace kiln::ops {

/// Decodes a vector of uint8 into float32 of that shape, whose rows are whole blocks. `format` is a name like "q4_k".
Value decode_blocks(Value bytes, std::string_view format, const Shape& shape);

}  // namespace kiln::ops
