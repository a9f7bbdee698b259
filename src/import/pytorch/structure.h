// A program takes and gives flat lists. The tuples, dicts and classes that they came from are described beside them.
#pragma once

#include "import/pytorch/program.h"

namespace kiln::pytorch {

/// For each of the user's inputs, the keys and positions that lead to it, starting with the name of its argument.
/// Empty if the file does not say.
std::vector<Names> input_paths(const Datum& module);

/// A name for each of the `count` results: "output", "output_1", "logits", "hidden_states.0".
Names output_names(const Datum& module, std::size_t count);

}  // namespace kiln::pytorch
