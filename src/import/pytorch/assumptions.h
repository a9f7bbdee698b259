// A program with dynamic shapes holds only under what the tracer assumed of them, so each assumption becomes a check.
#pragma once

#include <map>

#include "import/draft.h"
#include "import/pytorch/program.h"

namespace kiln::pytorch {

/// One of the user's inputs: a tensor, or a number.
struct Given {
  /// The sizes of a tensor, or the number, as the file has them.
  Datum::List declared;
  bool is_number;
  /// The way to it from the model's arguments, as `input_paths` gives it.
  Names path;
  Value value;
};

/// Checks the bounds on symbols, the relations between sizes, and the guards. Each of `inputs` becomes a value that is
/// typed as those relations allow.
void check_assumptions(Draft& draft, const Datum& program, std::map<std::string, Given>& inputs);

}  // namespace kiln::pytorch
