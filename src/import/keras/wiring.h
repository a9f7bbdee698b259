// How the layers of a model feed one another.
#pragma once

#include "import/keras/model.h"

namespace kiln::keras {

/// Each sets the `calls` of the model's parts, and its inputs and outputs.
void wire_functional(Layer& model, Version version);
/// `built_for` is the shape of the input that it was first called with, or null.
void wire_sequential(Layer& model, const Datum& built_for);

}  // namespace kiln::keras
