// What a program takes and gives.
#pragma once

#include "import/inputs.h"
#include "import/pytorch/program.h"

namespace kiln::pytorch {

struct Signature {
  explicit Signature(const Datum& module);

  /// The user's tensors and symbolic numbers, each with its path among the model's arguments.
  std::vector<std::pair<std::string, Names>> inputs;
  /// For each input that is a parameter, a buffer or a constant, its name in the model and in the archive.
  std::map<std::string, std::string> weights;
  /// Those names of the parameters, in the model's order.
  Names parameters;
  /// The user's, each with its argument. Those that are None or strings are left out.
  Datum::Fields outputs;
  /// In a program that writes to nothing: the inputs that the model changes, with their new values.
  Datum::Fields updates;
};

/// As the file describes the tensor or the number `name`.
DeclaredInput declared_input(const Body& body, const std::string& name);

}  // namespace kiln::pytorch
