// A model's architecture, in one form for all the versions and formats of Keras.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "import/datum.h"
#include "import/keras/version.h"

namespace kiln::keras {

struct LayerClass;

/// A tensor within a model: one of the results of one of the calls of one of its layers.
struct Reference {
  std::size_t layer;
  std::size_t call = 0;
  std::size_t result = 0;

  auto operator<=>(const Reference&) const = default;
};

/// What a layer is called with. Within the data, a `placeholder` stands for each of `tensors`.
template <typename Operand>
struct BasicArguments {
  Datum::List positional;
  Datum::Fields named;
  std::vector<Operand> tensors;

  static constexpr const char* kPlaceholder = "__tensor__";
  /// Adds to `tensors`.
  Datum placeholder(Operand tensor) {
    tensors.push_back(std::move(tensor));
    return Datum::Fields{{kPlaceholder, tensors.size() - 1}};
  }
};
using CallSite = BasicArguments<Reference>;

struct Port {
  std::string name;
  Reference tensor;
};

/// A layer, an operation, or a model.
struct Layer {
  std::string name;
  /// The name of its class, or the function of a TFOpLambda.
  std::string type;
  /// Tuples have become lists, and arrays tensors.
  Datum config;
  bool is_model = false;
  bool is_operation = false;
  /// Null for a model, an input, and what is refused.
  const LayerClass* definition = nullptr;
  /// Why it is refused, if it is.
  std::string refusal;

  /// The layers within it.
  std::vector<Layer> parts;
  /// The attribute of the layer round it that holds it, or holds the list that it is in.
  std::string attribute;
  bool is_listed = false;
  /// The way to it from the outermost model, which no other layer has. It ends with a slash.
  std::string path;

  /// Where the model round it calls it.
  std::vector<CallSite> calls;
  /// A model's.
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  bool is_input() const { return type == "InputLayer"; }
};

Layer parse_model(const Datum& architecture, Version version);

/// "layer", with "@1" for its second call and ":1" for its second result.
std::string tensor_name(const Layer& model, const Reference& tensor);
std::optional<Reference> find_tensor(const Layer& model, const std::string& name);

/// As Keras makes a name from a class: "conv2d_transpose" for "Conv2DTranspose".
std::string snake_case(const std::string& name);

}  // namespace kiln::keras
