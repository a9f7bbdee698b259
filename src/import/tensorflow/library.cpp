#include "import/tensorflow/library.h"

#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

Ids targets_of(const Network& function) {
  Ids targets = sources_of(function.results());
  targets.insert(targets.end(), function.effects().begin(), function.effects().end());
  return targets;
}

}  // namespace

Routine::Routine(const proto::Function& function, const Functions& others)
    : arity(function.signature().input_arg_size()),
      network(function, others),
      targets(targets_of(network)),
      structure(network, targets) {
  for (const Id id : targets) {
    if (structure.is_inside({id}))
      unsupported("a function ends inside a branch or a loop, at ", quote(network[id].name));
  }
}

Library::Library(const proto::GraphDef& graph) {
  for (const proto::Function& function : graph.library().function())
    functions_[function.signature().name()] = &function;
}

const Routine& Library::at(const std::string& name) {
  if (!has(name)) fail("the model is truncated or damaged: it has no function named ", quote(name));
  return routines_.try_emplace(name, *functions_.at(name), functions_).first->second;
}

}  // namespace kiln::tensorflow
