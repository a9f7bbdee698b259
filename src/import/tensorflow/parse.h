// From a file's bytes to the messages of schema.proto.
#pragma once

#include <cstddef>
#include <span>

namespace kiln::tensorflow {

namespace proto {
class AttrValue;
class Function;
class GraphDef;
class MetaGraph;
class NodeDef;
class Shape;
class TensorProto;
}  // namespace proto

bool is_saved_model(std::span<const std::byte> bytes);

/// Of a SavedModel, the graph that is for serving. A GraphDef becomes one with nothing but that graph.
proto::MetaGraph parse_model(std::span<const std::byte> bytes);

}  // namespace kiln::tensorflow
