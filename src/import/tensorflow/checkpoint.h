// The saved values of a model's variables.
#pragma once

#include "import/tensorflow/bundle.h"
#include "import/tensorflow/library.h"

namespace kiln::tensorflow {

/// It opens no file until a variable is read, so a model without any needs none.
class Checkpoint {
 public:
  Checkpoint(const proto::MetaGraph& model, Library& library, const ModelFile& file, const ReadOptions& options)
      : model_(model), library_(library), file_(file), options_(options) {}

  /// `variable` is the name of its node.
  Tensor value_of(const std::string& variable);

 private:
  const proto::MetaGraph& model_;
  Library& library_;
  const ModelFile& file_;
  const ReadOptions& options_;
  std::optional<Network> network_;
  std::optional<Bundle> bundle_;
  std::map<std::string, Stored> stored_;
};

}  // namespace kiln::tensorflow
