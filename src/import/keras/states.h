// What stateful layers keep from run to run. It is Kiln's state: a pair of ports that the runtime hides.
#pragma once

#include <vector>

#include "import/keras/model.h"
#include "ir/graph.h"

namespace kiln::keras {

class States {
 public:
  explicit States(Graph& graph) : graph_(graph) {}

  /// The present value of one of the layer's states. The first request adds an input, which is named after `scope`.
  Value find(const Layer& layer, std::size_t position, const Type& type, const std::string& scope);
  void keep(const Layer& layer, const Values& values);
  /// After the model's own.
  void add_outputs() const;

 private:
  struct Kept {
    const Layer* layer;
    std::size_t position;
    int input;
    Value value;
  };

  Graph& graph_;
  std::vector<Kept> kept_;
};

}  // namespace kiln::keras
