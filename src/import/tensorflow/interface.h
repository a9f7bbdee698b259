// Which tensors of a model are its inputs and outputs, and under which names.
#pragma once

#include <string>
#include <vector>

#include "import/options.h"
#include "import/tensorflow/network.h"

namespace kiln::tensorflow {

struct Port {
  std::string name;
  Edge edge;
};
using Ports = std::vector<Port>;

struct Interface {
  /// Their edges are those from before the cuts.
  Ports inputs;
  /// For each input, the operation that stands for it.
  Ids given;
  Ports outputs;
  /// Whether the outputs are just the nodes that nothing reads. Each then stands for all the tensors that it gives.
  bool is_guessed = false;
};

/// Cuts `network` at each input. `options` gets the inputs' own names where it had others for the same tensors.
Interface find_interface(const proto::MetaGraph& model, bool has_signatures, Network& network, ReadOptions& options);

}  // namespace kiln::tensorflow
