// The layers and operations that Kiln imports. Each family is a file, which ends in its table.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "import/keras/call.h"
#include "ops/operands.h"
#include "ops/ops.h"

namespace kiln::keras {

/// The end of an error about code that Kiln cannot follow.
inline constexpr const char* kExportHint =
    "\n    export a SavedModel, with model.export(FOLDER) or tf.saved_model.save, and pass that folder";

enum class Role {
  kTrained,
  kFixed,
  /// Another layer's, which a .keras file stores here again.
  kBorrowed,
  /// Integers, which a .keras file stores as the lines of a text file.
  kAsset,
};

struct Variable {
  std::string name;
  bool exists = true;
  Role role = Role::kTrained;
  /// The attribute that holds it, if that is a layer which the configuration does not list.
  std::string owner;
};
/// In the order in which Keras makes them.
using Variables = std::vector<Variable>;

/// A flag of a layer's configuration.
inline bool is_set(const Datum& config, std::string_view name, bool fallback = false) {
  return config[name].is_null() ? fallback : config[name].flag();
}
inline Variables kernel_and_bias(const Datum& config) {
  return {{"kernel"}, {"bias", is_set(config, "use_bias", true)}};
}

struct LayerClass {
  std::string_view name;
  /// A plain value has no mask.
  std::variant<Value (*)(Call&), Flows (*)(Call&)> function;
  Variables (*variables)(const Datum& config) = nullptr;

  Flows convert(Call& call) const;
};

/// For a layer that passes on the mask of its input.
template <Value (*Convert)(Call&)>
Flows keeping_mask(Call& call) {
  return {{Convert(call), call.operand().mask()}};
}

inline bool passes_masks_of_lists(const Call& call) { return call.is_keras2() || call.version() >= kListsKeepMasks; }

/// `mask`, with axes added at its end to broadcast against `x`.
Value spread_mask(Value mask, Value x);
/// `x` where the mask is true, and elsewhere `fill`.
Value masked(Value x, Value mask, double fill = 0);
/// `bias` may be null.
inline Value plus_bias(Value x, Value bias) { return bias ? x + bias : x; }
/// Fails if the model insists on training here. `effect` is what the layer would then do.
void expect_inference(const Call& call, std::string_view effect);

/// Null if there is none. An operation's name is in snake case, without its module.
const LayerClass* find_layer(std::string_view name);
const LayerClass* find_operation(std::string_view name);

using LayerClasses = std::vector<LayerClass>;
LayerClasses activation_layers();
LayerClasses application_layers();
LayerClasses attention_layers();
LayerClasses audio_layers();
LayerClasses convolution_layers();
LayerClasses core_layers();
LayerClasses graph_node_layers();
LayerClasses image_layers();
LayerClasses merging_layers();
LayerClasses normalization_layers();
LayerClasses pooling_layers();
LayerClasses preprocessing_layers();
LayerClasses recurrent_layers();
LayerClasses reshaping_layers();
LayerClasses wrapper_layers();

LayerClasses elementwise_operations();
LayerClasses indexing_operations();
LayerClasses network_operations();
LayerClasses reduction_operations();
LayerClasses shape_operations();

}  // namespace kiln::keras
