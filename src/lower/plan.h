// What is stored where, and in which order it is computed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "lower/weights.h"

namespace kiln::lower {

using BufferId = int;

struct Buffer {
  enum class Kind {
    kInput,      // borrowed from the caller
    kWeight,     // in the artifact
    kTemporary,  // lives from its first use to its last
    kGiven,      // allocated here, and handed to the caller or to a loop
    kReceived,   // allocated by an if, a while or an external call, and released here
  };

  Kind kind;
  Type type;
  Value value;  // that an input or a weight holds, or that a temporary was made for

  Dim bytes() const { return product(type.shape) * size_of(type.dtype); }
};

/// Where the elements of a value are. A slot in a concat, or the inside of a halo, is just a place in a larger buffer.
struct Place {
  BufferId buffer;
  Dim offset;
  Shape strides;
  /// In place of the strides, with the value's shape.
  std::optional<std::pair<Packing, Shape>> packing;

  Dim offset_of(const Index& index) const;
};

/// A loop nest that writes one value. Whatever that value depends on and has no place is computed within it.
struct Stage {
  Value root;
  Place destination;
  /// Whether the destination is the root's own place. If not, and the root has one, the stage only copies.
  bool defines_root = false;
  /// Where to copy the root from, if not from its own place.
  std::optional<Place> source;
  /// The one contraction or reduction within it, if any. Each element of the root needs one of its own.
  Value anchor;
  /// The reshapes, transposes and crops between the anchor and the root, in that order.
  std::vector<const Node*> views;
  /// A scatter, if the root is its updates and the destination its table.
  const Node* scatter = nullptr;
  /// A scan, if the root is its operand and the destination its result.
  const Node* scan = nullptr;
  /// The axes of an elementwise root in the order of its loops, if that is not their own.
  Ints order;
  /// Only the next stage of its kernel reads what it writes, a few lines at a time.
  bool feeds = false;
  /// The values with a place that it loads.
  std::set<Value> reads;

  /// Whether each element is computed by itself and stored where it belongs.
  bool is_elementwise() const { return !anchor && !scatter && !scan; }
};

struct Step {
  enum class Kind {
    kKernel,  // stages under one loop
    kHalo,    // fills the margin of a pad
    kEntry,   // a node that the entry point carries out itself: a check, control flow, a size that comes from data
  };

  Kind kind;
  const Node* node = nullptr;
  std::vector<Stage> stages;
  /// Buffers that a while loop takes over, with the first of its carried values.
  std::vector<BufferId> carried;
  /// It overwrites something, so it runs where it stands, and by itself.
  bool overwrites = false;
};

/// The plan of one graph or region.
struct Plan {
  std::vector<Buffer> buffers;
  std::map<Value, Place> places;
  std::vector<Step> steps;
  /// For each output of the graph. An output that is aliased has its input's buffer.
  std::vector<BufferId> outputs;
  /// The names of the symbols that get their values from its steps.
  std::set<std::string> late_symbols;

  /// Adds a buffer, and gives the whole of it.
  Place add_buffer(Buffer::Kind kind, const Type& type, Value value = {});
  /// Whether `place` is all of its buffer, holding `value` densely.
  bool is_whole(const Place& place, Value value) const;
  /// Whether `dim` can be computed before the first step.
  bool is_early(const Dim& dim) const;

  std::set<BufferId> reads(const Step& step) const;
  std::set<BufferId> writes(const Step& step) const;
  std::set<BufferId> touches(const Step& step) const;
};

bool intersect(const std::set<BufferId>& a, const std::set<BufferId>& b);

/// A stage that moves up to share a kernel passes no more than these. What it writes is alive for that much longer, and
/// a gradient's stages would otherwise go all the way back to the forward pass.
inline constexpr std::size_t kMostKernelsPassed = 12;

/// For each output of a graph, the input that it overwrites.
using Aliases = std::vector<std::optional<int>>;

}  // namespace kiln::lower
