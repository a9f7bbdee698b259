// From a program's options on a mesh to tables of what they cost.
#pragma once

#include "shard/costs.h"
#include "shard/plan.h"
#include "shard/problem.h"

namespace kiln::shard {

/// What a term of the problem stands for.
struct Item {
  enum class Kind {
    kWork,      // of a task, with its results
    kWeights,   // that a task reads, or a step updates; their seconds are only a preference
    kKeeping,   // a result, until its last reader
    kSettling,  // the move of a result to the layout that it is kept in
    kFetching,  // the move of a source to the task that needs it
    kRouting,   // of a task's indices
  };

  Kind kind;
  const Task* task;
  /// What is kept or moved.
  Value value;
};

struct Pricing {
  Problem problem;
  /// For each of its terms.
  std::vector<Item> items;
};

/// A task is a moment. Each cost is that of the busiest of the devices at the mesh's corners.
Pricing price(const Program& program, const Mesh& mesh, const Options& options, const Speeds& speeds);

}  // namespace kiln::shard
