#pragma once

#include <set>

#include "import/pytorch/program.h"

namespace kiln::pytorch {

/// What is left of a graph that is cut.
struct Schedule {
  std::vector<const Statement*> statements;
  std::set<std::string> used;
};

/// The statements that compute `outputs` from `given`, with those that may write to what they read, or to `lasting`:
/// what is read when all have run. Assertions go.
Schedule schedule(const Body& body, const Names& given, const Names& outputs, const Names& lasting);

}  // namespace kiln::pytorch
