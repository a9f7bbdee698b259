// From the bytes of a file to its messages.
#pragma once

#include <cstddef>
#include <span>

namespace kiln::onnx {

// NOLINTBEGIN(bugprone-forward-declaration-namespace): some are named as parts of the IR are
namespace proto {
class Attribute;
class Function;
class Graph;
class Model;
class Node;
class Tensor;
class Type;
}  // namespace proto
// NOLINTEND(bugprone-forward-declaration-namespace)

/// A tensor in the result says where in `bytes` its elements are, and does not hold them.
proto::Model parse_model(std::span<const std::byte> bytes);
proto::Tensor parse_tensor(std::span<const std::byte> bytes);

}  // namespace kiln::onnx
