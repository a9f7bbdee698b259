// Items as the inputs and outputs of a graph, in the way that ops/ports.h lays down.
#pragma once

#include <string>

#include "import/item.h"

namespace kiln {

/// `shape` is that of its tensors, if they have one rank. A symbol in it may have another size in each of them.
Packed add_sequence_input(Graph& graph, const std::string& name, DType dtype, const std::optional<Shape>& shape);
/// Makes the input that was just added an optional, and gives its flag.
Value add_presence_input(Graph& graph, const std::string& name);

void add_output(Draft& outermost, const std::string& name, const Item& item);

}  // namespace kiln
