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
/// Refuses a type that Kiln does not have. A quantised one is that of its codes.
DType dtype_named(const std::string& name);
/// The type of the parts of a complex type. None for any other.
std::optional<DType> part_type(std::string_view name);

/// An unknown extent is -1. None if even the rank is unknown.
std::optional<Ints> read_shape(const proto::Shape& shape);

/// Elements that the file leaves to be repeated are a broadcast.
Value add_constant(Graph& graph, const proto::TensorProto& stored, const ModelFile& file);
/// The real or the imaginary part of a complex one.
Value add_constant_part(Graph& graph, const proto::TensorProto& stored, const ModelFile& file, bool imaginary);

}  // namespace kiln::tensorflow
