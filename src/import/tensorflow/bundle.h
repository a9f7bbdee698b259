// The files of a checkpoint: PREFIX.index, which says where each tensor lies, and shards such as
// PREFIX.data-00000-of-00001.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "import/side_files.h"
#include "ir/tensor.h"

namespace kiln::tensorflow {

/// Where a variable's value is in a checkpoint.
struct Stored {
  std::string key;
  /// If it is one part of that tensor: the whole shape and the ranges of the part, as in "10 4 0,5:-".
  std::string part;
};

class Bundle {
 public:
  /// Finds the checkpoint that `options.weights` leads to, or else the model's own. Fails, saying what to pass.
  static Bundle open(const ModelFile& model, const ReadOptions& options);

  /// A range of the mapped shard. None if there is no such key.
  std::optional<Tensor> find(const Stored& stored);

 private:
  Bundle(SideFiles files, std::string prefix);

  SideFiles files_;
  std::string prefix_;
  std::map<std::string, std::string> entries_;
  int shards_ = 0;
};

}  // namespace kiln::tensorflow
