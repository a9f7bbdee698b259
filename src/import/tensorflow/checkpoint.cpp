// A SavedModel of either version has an operation that restores it: that reads keys with RestoreV2, and assigns what it
// gets. So it tells which key belongs to which variable, however the keys were chosen.
#include "import/tensorflow/checkpoint.h"

#include <algorithm>

#include "import/tensorflow/attributes.h"
#include "import/tensorflow/tensors.h"
#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

/// Version 2 restores in a function, which may call one for each device.
constexpr int kDeepestRestore = 2;

using Places = std::map<std::string, Stored>;

Edge behind_identities(const Network& network, Edge edge) {
  while (network[edge.from].kind == "Identity" && !network[edge.from].inputs.empty())
    edge = network[edge.from].inputs[0];
  return edge;
}

/// An element of a constant of strings, or else the empty string.
std::string text_at(const Network& network, Edge edge, int position) {
  const proto::NodeDef* node = network[behind_identities(network, edge).from].node;
  if (!node) return "";
  const auto& texts = attribute_of(*node, "value").tensor().string_val();
  return position < texts.size() ? texts[position] : "";
}

/// `arguments` are the variables that the first operations of `network` stand for.
void find_places(Library& library, const Network& network, const Ids& roots, const std::vector<std::string>& arguments,
                 int depth, Places& places) {
  const auto variable_at = [&](Edge edge) {
    const Id id = behind_identities(network, edge).from;
    return id < arguments.size() ? arguments[id] : network[id].name;
  };
  for (const Id id : in_order(network, roots, [&](Id each) { return network[each].needs(); })) {
    const Operation& operation = network[id];
    if ((operation.kind == "Assign" || operation.kind == "AssignVariableOp") && operation.inputs.size() == 2) {
      const auto [from, position] = behind_identities(network, operation.inputs[1]);
      const Edges& lists = network[from].inputs;
      if (network[from].kind != "RestoreV2" || lists.size() != 3) continue;
      places[variable_at(operation.inputs[0])] = {text_at(network, lists[1], position),
                                                  text_at(network, lists[2], position)};
    } else if (operation.kind == "StatefulPartitionedCall" && depth < kDeepestRestore) {
      std::vector<std::string> passed;
      for (const Edge input : operation.inputs) passed.push_back(variable_at(input));
      const Routine& routine = library.at(attribute_of(*operation.node, "f").func().name());
      find_places(library, routine.network, routine.targets, passed, depth + 1, places);
    }
  }
}

/// Keras 3 saves a copy of each variable, and not the one that the model reads. The copy's initializer tells which.
void add_originals(const Network& network, Places& places) {
  for (Id id = 0; id < network.size(); ++id) {
    const Operation& assignment = network[id];
    if (assignment.kind != "AssignVariableOp" || assignment.inputs.size() != 2) continue;
    const auto copy = places.find(network[assignment.inputs[0].from].name);
    const Operation& source = network[assignment.inputs[1].from];
    if (copy == places.end() || source.kind != "ReadVariableOp" || source.inputs.empty()) continue;
    places.try_emplace(network[source.inputs[0].from].name, copy->second);
  }
}

/// A checkpoint of another model may have the same keys.
void expect_declared(const proto::NodeDef& variable, const Tensor& value) {
  const std::string dtype = type_name(attribute_of(variable, "dtype").type());
  const Ints shape = read_shape(attribute_of(variable, "shape").shape()).value_or(Ints());
  const auto fits = [](std::int64_t declared, std::int64_t size) { return declared < 0 || declared == size; };
  if (dtype != to_string(value.dtype()) || (!shape.empty() && !std::ranges::equal(shape, value.shape(), fits))) {
    fail("the variable ", quote(variable.name()), " is ", dtype, shape, ", but the checkpoint has ", value.dtype(),
         value.shape());
  }
}

}  // namespace

Tensor Checkpoint::value_of(const std::string& variable) {
  if (!bundle_) {
    const Network& network = network_.emplace(model_.graph_def());
    if (const std::optional<Edge> restore = network.find(model_.saver_def().restore_op_name())) {
      find_places(library_, network, {restore->from}, {}, 0, stored_);
      add_originals(network, stored_);
    }
    bundle_ = Bundle::open(file_, options_);
  }
  // A GraphDef does not say how it is restored, and a saver's default is to go by the name.
  const auto place = stored_.find(variable);
  const Stored stored = place != stored_.end() ? place->second : Stored{variable};
  const std::optional<Edge> declaration = network_->find(variable);
  const std::optional<Tensor> value = declaration && !stored.key.empty() ? bundle_->find(stored) : std::nullopt;
  if (!value) unsupported("the checkpoint has no value for the variable ", quote(variable));
  expect_declared(*(*network_)[declaration->from].node, *value);
  return *value;
}

}  // namespace kiln::tensorflow
