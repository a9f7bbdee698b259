// Which operations of a block are needed.
#pragma once

#include "import/paddle/program.h"

namespace kiln::paddle {

struct Schedule {
  struct Entry {
    const Operation* operation;
    /// For each output, whether anything reads it.
    std::vector<bool> wanted;
  };

  /// In the order of the block.
  std::vector<Entry> entries;
  /// The variables that are read before the block writes them.
  std::set<std::string> needs;
};

/// What it takes to have `results` at the end of `block`. The variables in `cut` are at hand.
Schedule schedule(const Block& block, const Names& results, const std::set<std::string>& cut = {});

}  // namespace kiln::paddle
