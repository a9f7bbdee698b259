// The functions of keras.activations, which layers name in their configuration and which are operations too.
#pragma once

#include "import/keras/call.h"
#include "ops/recurrent_cells.h"

namespace kiln::keras {

/// What a layer has under `attribute`: the name of a function, or a layer. It is valid for as long as `call`.
ops::Activation activation_of(Call& call, std::string_view attribute = "activation", const char* fallback = "linear");

/// Applies one with its default settings.
Value activate(Value x, const std::string& name, Version version);

/// What the layer ReLU and the function relu compute, with the settings that both have.
Value general_relu(Call& call, Value x);
Value squareplus(Value x, double b);
Value sparsemax(Value x, std::int64_t axis);

}  // namespace kiln::keras
