// The activation functions that an operator can name in an attribute.
#pragma once

#include <string>
#include <vector>

#include "ops/recurrent_cells.h"

namespace kiln::onnx {

/// The parameters that have yet to be given out. A function takes the first of each kind that it has.
struct ActivationParameters {
  std::vector<double> alphas;
  std::vector<double> betas;
};

/// The name may be in any case.
ops::Activation named_activation(const std::string& name, ActivationParameters& parameters);

}  // namespace kiln::onnx
