// The functions of a graph.
#pragma once

#include <map>
#include <string>

#include "import/tensorflow/structure.h"

namespace kiln::tensorflow {

/// A function, ready to be translated.
struct Routine {
  Routine(const proto::Function& function, const Functions& others);
  Routine(const Routine&) = delete;

  std::size_t arity;
  Network network;
  /// The operations behind its results and its effects.
  Ids targets;
  Structure structure;
};

/// It looks into a function only when that is called: most of those in a SavedModel are for training or for saving.
class Library {
 public:
  explicit Library(const proto::GraphDef& graph);

  bool has(const std::string& name) const { return functions_.contains(name); }
  const Routine& at(const std::string& name);

 private:
  Functions functions_;
  std::map<std::string, Routine> routines_;
};

}  // namespace kiln::tensorflow
