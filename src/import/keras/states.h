// What stateful layers keep from run to run.
#pragma once

#include <string>
#include <vector>

#include "import/kept_variables.h"
#include "import/keras/model.h"

namespace kiln::keras {

class States {
 public:
  explicit States(Graph& graph) : variables_(graph) {}

  /// The present value of one of the layer's states. The first request adds an input, which is named after `scope`.
  Value find(const Layer& layer, std::size_t position, const Type& type, const std::string& scope);
  void keep(const Layer& layer, const Values& values);
  /// After the model's own.
  void add_outputs();

 private:
  struct Kept {
    const Layer* layer;
    std::size_t position;
    std::string name;
    Value value;
  };

  KeptVariables variables_;
  std::vector<Kept> kept_;
};

}  // namespace kiln::keras
