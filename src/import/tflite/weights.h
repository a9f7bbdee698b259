// The tensors whose values a TFLite file holds.
#pragma once

#include "import/tflite/model.h"
#include "ir/graph.h"

namespace kiln::tflite {

/// Refuses a tensor of a type that Kiln lacks.
void expect_supported(const Declared& tensor);

/// Whether the file has its elements, as it does if there are none.
bool is_weight(const Declared& tensor);

/// Dense, with a byte or more for each element. Only a sparse one is read now.
Value weight(Graph& graph, const Model& model, const Declared& tensor);

}  // namespace kiln::tflite
