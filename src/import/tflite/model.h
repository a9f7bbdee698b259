// A TFLite file as plain data. Every index in it has been checked; its weights are still ranges of the file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/datum.h"

namespace kiln::tflite {

/// In place of an optional input.
inline constexpr int kAbsent = -1;

/// A number is `(code - zero_point) * scale`.
struct Quantization {
  /// One of each for the whole tensor, or for each position along `axis`.
  std::vector<double> scales;
  Ints zero_points;
  std::int64_t axis = 0;

  /// Or else two tensors with an element for each block.
  struct Blocks {
    int scales;
    int zero_points;  // may be absent
    Ints shape;
  };
  std::optional<Blocks> blocks;
};

/// A tree with a level for each axis, and then one for each axis that is cut into blocks. The values are its leaves.
struct Sparsity {
  struct Level {
    std::int64_t extent;
    bool compressed;
    /// The children of node `i` have the coordinates from `starts[i]` up to `starts[i + 1]`.
    Ints starts;
    Ints coordinates;
  };
  Ints order;
  Ints blocked_axes;
  std::vector<Level> levels;
};

/// What a subgraph says of one of its tensors.
struct Declared {
  enum class Kind {
    kNumbers,
    /// Held as uint64, the real part in the low half, so that whatever only moves elements need not know.
    kComplex,
    /// Held as the int64 number of a variable.
    kHandle,
    kUnsupported,
  };

  /// Not empty, and no other tensor of the subgraph has it.
  std::string name;
  std::string type_name;
  Kind kind = Kind::kUnsupported;
  DType dtype = DType::kUint8;
  /// For integers of fewer than 8 bits, which the file packs and Kiln widens to a byte. Otherwise 0.
  int packed_bits = 0;
  Ints shape;
  /// The same with -1 for each size that is left open.
  Ints open_shape;
  Quantization quantization;
  std::optional<Sparsity> sparsity;
  /// The state of a recurrent operator, which that operator overwrites.
  bool is_variable = false;
  std::span<const std::byte> bytes;

  /// Whether its elements stand for reals. Wider integers may have a scale too, but arithmetic takes no notice of it.
  bool is_quantized() const;
  /// These fail unless there is one for the whole tensor.
  double scale() const;
  std::int64_t zero_point() const;
  /// The element that stands for zero, whether or not it is quantised.
  double code_of_zero() const { return is_quantized() ? zero_point() : 0; }
};

struct Node {
  /// That of a builtin operator, as in "CONV_2D", or of a custom one.
  std::string operator_name;
  bool is_custom = false;
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// Tensors that only lend their quantisation to values inside the operator.
  std::vector<int> intermediates;
  Datum::Fields options;
  std::span<const std::byte> custom_options;
};

struct Subgraph {
  std::vector<Declared> tensors;
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// In the order in which they run.
  std::vector<Node> nodes;
};

struct Port {
  std::string name;
  int tensor;
};

struct Signature {
  std::string key;
  int subgraph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct Model {
  /// There is at least one.
  std::vector<Subgraph> subgraphs;
  std::vector<Signature> signatures;
  /// Keeps the file's bytes alive.
  std::shared_ptr<const void> owner;
};

}  // namespace kiln::tflite
