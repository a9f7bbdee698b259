// Which of a file's arrays is which variable of which layer. Keras stores no names for that, but goes by order.
#pragma once

#include <map>
#include <string>

#include "import/keras/files.h"
#include "import/keras/model.h"

namespace kiln::keras {

/// Each layer's variables, by the names in its `LayerClass`. The layers round one that is refused may be left out.
using Weights = std::map<const Layer*, std::map<std::string, Tensor>>;

Weights find_weights(const Layer& model, const Saved& saved);

}  // namespace kiln::keras
