#include "import/keras/model.h"

#include <cctype>
#include <cstdio>

#include "import/keras/layers/layers.h"
#include "import/keras/literals.h"
#include "import/keras/wiring.h"
#include "support/error.h"

namespace kiln::keras {
namespace {

using enum Datum::Kind;

/// Whether the file leaves open that the class is Keras's own. An .h5 file names no modules.
bool may_be_built_in(const Datum& object) {
  if (object.at("class_name").text().find('>') != std::string::npos) return false;
  const Datum& registered = object["registered_name"];
  if (object["module"].is_null()) return registered.is_null();
  const std::string module = object["module"].text() + ".";
  return module.starts_with("keras.") || module.starts_with("tf_keras.");
}

/// "math.add", "compat.v1.add" and "__operators__.add" are all "add".
std::string function_name(std::string symbol) {
  for (const std::string_view prefix : {"compat.v1.", "__operators__.", "math.", "nn.", "linalg."}) {
    if (symbol.starts_with(prefix)) symbol.erase(0, prefix.size());
  }
  return symbol;
}

bool is_model_class(std::string_view type) {
  return type == "Functional" || type == "Sequential" || type == "Pipeline";
}

/// Some of keras.ops have the name of a layer. But nearly every layer says whether it is trained, and none of them
/// does.
bool is_keras_operation(const Layer& layer, Version version) {
  return version >= kKeras3 && layer.config["trainable"].is_null() && layer.type != "Discretization" &&
         !layer.type.starts_with("SpatialDropout");
}

bool is_of_application(const Datum& object) {
  return !object["module"].is_null() && object["module"].text().find(".applications.") != std::string::npos;
}

/// Sets what converts it, or else why nothing does.
void classify(Layer& layer, const Datum& object, Version version) {
  const Datum& config = layer.config;
  if (layer.type == "Lambda") {
    layer.refusal = cat("a Lambda layer is Python code, which Kiln does not run", kExportHint);
  } else if (!may_be_built_in(object)) {
    layer.refusal = cat("it is a custom class, whose code is not in the file", kExportHint);
  } else if (!config["dtype"]["config"]["mode"].is_null()) {
    layer.refusal = "quantised layers are not supported; save the model before model.quantize()";
  }
  if (!layer.refusal.empty() || layer.is_input()) return;
  layer.is_model = is_model_class(layer.type);
  if (layer.is_model) return;

  if (layer.type == "TFOpLambda" || layer.type == "SlicingOpLambda") {
    layer.type = "tf." + config.at("function").text();
    layer.is_operation = true;
    layer.definition = find_operation(function_name(config["function"].text()));
  } else if (is_keras_operation(layer, version)) {
    layer.is_operation = true;
    layer.definition = find_operation(snake_case(layer.type));
  } else {
    layer.definition = find_layer(is_of_application(object) ? "applications." + layer.type : layer.type);
  }
  if (!layer.definition) layer.refusal = cat("it is custom, or a part of Keras that is not supported", kExportHint);
}

Layer parse_layer(const Datum& object, Version version);

void add_part(Layer& layer, const std::string& attribute, const Datum& object, Version version) {
  layer.parts.push_back(parse_layer(object, version));
  layer.parts.back().attribute = attribute;
}

/// In the order in which Keras lists their weights.
void add_parts(Layer& layer, Version version) {
  const Datum& config = layer.config;
  if (layer.type == "Bidirectional") {
    add_part(layer, "forward_layer", config.at("layer"), version);
    add_part(layer, "backward_layer", config[config["backward_layer"].is_null() ? "layer" : "backward_layer"], version);
    return;
  }
  for (const char* attribute : {"layer", "cell", "activation", "recurrent_activation"}) {
    if (config[attribute]["config"].is(kFields) && config[attribute]["config"]["name"].is(kText)) {
      add_part(layer, attribute, config[attribute], version);
    }
  }
  for (const char* attribute : {"layers", "cells"}) {
    if (config[attribute].is_null()) continue;
    for (const Datum& object : config[attribute].list()) {
      add_part(layer, attribute, object, version);
      layer.parts.back().is_listed = true;
    }
  }
}

Layer parse_layer(const Datum& object, Version version) {
  Layer layer{.type = object.at("class_name").text(), .config = object["config"]};
  // Before Keras 2.2.3 a Sequential model was a bare list, and before 2.4 a Functional one was a Model.
  if (layer.config.is(kList)) layer.config = Datum::Fields{{"layers", layer.config}};
  if (layer.type == "Model" && !layer.config["layers"].is_null()) layer.type = "Functional";
  // Some versions write the name that it is exported as, but group its weights by that of its class.
  if (layer.type == "GroupQueryAttention") layer.type = "GroupedQueryAttention";
  const Datum& name = object["name"].is_null() ? layer.config["name"] : object["name"];
  layer.name = name.is_null() ? snake_case(layer.type) : name.text();
  classify(layer, object, version);
  if (!layer.refusal.empty() || layer.is_operation) return layer;

  add_parts(layer, version);
  if (layer.type == "Functional") {
    wire_functional(layer, version);
  } else if (layer.is_model) {
    const Datum& shape = layer.config["build_input_shape"];
    wire_sequential(layer, shape.is_null() ? object["build_config"]["input_shape"] : shape);
  }
  return layer;
}

void assign_paths(Layer& layer) {
  for (std::size_t i = 0; i < layer.parts.size(); ++i) {
    Layer& part = layer.parts[i];
    const std::string own = layer.is_model ? part.name : part.attribute + (part.is_listed ? cat(".", i) : "");
    part.path = cat(layer.path, own, "/");
    assign_paths(part);
  }
}

}  // namespace

Layer parse_model(const Datum& architecture, Version version) {
  Layer model = parse_layer(decode_literals(architecture), version);
  if (!model.is_model) {
    unsupported("the model is a ", quote(model.type), ", and neither Sequential nor Functional: what a subclass ",
                "computes is Python code, which is not in the file", kExportHint);
  }
  assign_paths(model);
  return model;
}

std::string tensor_name(const Layer& model, const Reference& tensor) {
  return cat(model.parts[tensor.layer].name, tensor.call > 0 ? cat("@", tensor.call) : "",
             tensor.result > 0 ? cat(":", tensor.result) : "");
}

std::optional<Reference> find_tensor(const Layer& model, const std::string& name) {
  for (const std::vector<Port>* ports : {&model.inputs, &model.outputs}) {
    for (const Port& port : *ports) {
      if (port.name == name) return port.tensor;
    }
  }
  for (std::size_t i = 0; i < model.parts.size(); ++i) {
    if (!name.starts_with(model.parts[i].name)) continue;
    const char* suffix = name.c_str() + model.parts[i].name.size();
    Reference tensor{i};
    if (std::sscanf(suffix, "@%9zu:%9zu", &tensor.call, &tensor.result) < 1)
      std::sscanf(suffix, ":%9zu", &tensor.result);
    if (tensor_name(model, tensor) == name) return tensor;
  }
  return std::nullopt;
}

std::string snake_case(const std::string& name) {
  const auto is_lower = [&](std::size_t i) { return std::islower(static_cast<unsigned char>(name[i])) != 0; };
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const unsigned char letter = name[i];
    if (i > 0 && std::isupper(letter) && (is_lower(i - 1) || is_lower(i + 1))) result += '_';
    result += static_cast<char>(std::tolower(letter));
  }
  return result;
}

}  // namespace kiln::keras
