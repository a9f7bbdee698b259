#include "training.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "autodiff/grad.h"
#include "autodiff/lifting.h"
#include "passes/queries.h"
#include "reference/interpreter.h"
#include "shared_graph.h"
#include "text.h"
#include "train/step.h"
#include "train/weights.h"

namespace kiln::python {
namespace {

using Names = std::set<std::string>;
using Settings = std::map<std::string, double>;

/// Makes a function from graph to graph one of Python's graphs.
template <typename... Arguments>
auto derived(Graph (*make)(const Graph&, Arguments...)) {
  return [make](const SharedGraph& shared, Arguments... arguments) {
    const nb::gil_scoped_release release;
    const std::lock_guard lock(*shared.mutex);
    return new SharedGraph(make(shared.graph, arguments...), shared.mutex);
  };
}

Graph gradients(const Graph& graph, const std::string& of, const std::vector<std::string>& sources, bool recompute) {
  return autodiff::grad(graph, {of, sources, recompute});
}

Graph step(const Graph& graph, const SharedGraph& model, const std::vector<std::string>& trained,
           const std::string& kind, const Settings& settings, bool recompute) {
  return train::training_step(train::sharing_weights(graph, model.graph), trained, {kind, settings}, recompute);
}

nb::list list_weights(const SharedGraph& shared) {
  nb::list rows;
  for (const auto& [name, value] : autodiff::weights_of(shared.graph))
    rows.append(nb::make_tuple(decode(name.name), to_ints(value.shape()), cat(value.dtype()), name.is_parameter));
  return rows;
}

void read_weights(const SharedGraph& shared, const nb::callable& receive) {
  for (const auto& [name, value] : autodiff::weights_of(shared.graph)) {
    const Tensor tensor = evaluate(value);
    auto* bytes = const_cast<char*>(reinterpret_cast<const char*>(tensor.bytes().data()));
    const nb::object view = nb::steal(PyMemoryView_FromMemory(bytes, std::ssize(tensor.bytes()), PyBUF_READ));
    receive(decode(name.name), view);
  }
}

std::map<std::string, double> list_slots(const std::string& kind, const Settings& settings, const std::string& weight) {
  std::map<std::string, double> slots;
  for (const train::Slot& slot : train::slots_of({kind, settings}))
    slots[train::slot_name(weight, slot)] = slot.initial;
  return slots;
}

}  // namespace

void bind_training(nb::module_& module) {
  module.def("list_weights", list_weights);
  module.def("read_weights", read_weights);
  module.def("grad", derived(gradients));
  module.def("without_state", derived(train::without_state));
  module.def("moving_weights", [](const SharedGraph& shared) { return train::moving_weights(shared.graph); });
  module.def("with_weights_as_inputs", derived(train::with_weights_as_inputs));
  module.def("lasting_state", [](const SharedGraph& shared) {
    const std::lock_guard lock(*shared.mutex);
    return train::lasting_state(shared.graph);
  });
  module.def("for_inference", derived(train::for_inference));
  module.def("list_slots", list_slots);
  module.def("training_step", derived(step));
  module.def("list_randomness", [](const SharedGraph& shared) {
    Origins origins;
    passes::for_each_node(shared.graph, [&](const Node& node) {
      if (ops::is_entropy(node)) origins.insert(node.origins.begin(), node.origins.end());
    });
    return origins;
  });
}

}  // namespace kiln::python
