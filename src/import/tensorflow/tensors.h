// The types, shapes and tensors in a file.
#pragma once

#include <optional>
#include <string>

#include "import/model_file.h"
#include "import/tensorflow/parse.h"
#include "ir/graph.h"

namespace kiln::tensorflow {

/// The name that NumPy has for a `proto::DataType`, or else TensorFlow's own, such as "string".
std::string type_name(int type);
/// Refuses a type that Kiln does not have.
DType dtype_named(const std::string& name);

/// An unknown extent is -1. None if even the rank is unknown.
std::optional<Ints> read_shape(const proto::Shape& shape);

/// Elements that the file leaves to be repeated are a broadcast.
Value add_constant(Graph& graph, const proto::Tensor& stored, const ModelFile& file);

}  // namespace kiln::tensorflow
