// The weights of a program: end to end in one file, in the order of their names, or each in a file of its name.
#pragma once

#include "import/paddle/program.h"
#include "import/side_files.h"

namespace kiln::paddle {

/// Nothing is opened until a weight is asked for.
class Weights {
 public:
  Weights(const Program& program, const ModelFile& model, const ReadOptions& options);

  /// A range of its file. Fails unless it is as the program declares it.
  Tensor get(const std::string& name);

 private:
  void read_all();
  /// Reads a file that holds just `names`.
  void read_file(const std::string& location, const std::set<std::string>& names);

  const Program& program_;
  SideFiles files_;
  /// Of the program's file, without its extension.
  std::string stem_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace kiln::paddle
