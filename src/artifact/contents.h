// What an artifact holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "support/dtype.h"

namespace kiln::artifact {

/// A fixed size, or text. For an input the text names a symbol, and extents that share it must be equal in a call.
/// For an output it only describes the size: "batch", "2*length".
using Extent = std::variant<std::int64_t, std::string>;

/// A tensor that a call takes or gives. A sequence is a vector of all its elements, and then a port for its shapes; an
/// optional is its value, and then a port for its flag.
struct Port {
  enum class Role {
    kValue,
    kShapes,    // int64, with a row for each tensor; where their ranks differ, the shorter rows end in -1
    kPresence,  // a bool scalar
  };

  std::string name;
  DType dtype;
  std::vector<Extent> shape;
  /// For an output: the input whose buffer it overwrites.
  std::optional<std::int64_t> alias;
  Role role = Role::kValue;
  /// For shapes: what every row is, if all have one rank. Here text stands for any size.
  std::optional<std::vector<Extent>> outline;
};

/// An input and an output that the caller does not see: the runtime feeds each call what the last one gave. Before the
/// first, the input is zeros, and a symbol in its shape that no other input has is 0.
struct State {
  /// The code appends to the input where it lies, and asks the runtime to `reserve` the room.
  struct Growth {
    std::int64_t axis;
    /// In memory the axis comes after all the others.
    bool stored_last;
  };

  std::int64_t input;
  std::int64_t output;
  std::optional<Growth> growth;
};

/// A port of which a rank has only a box. The port's shape is that of the box.
struct Part {
  std::string name;
  std::vector<std::int64_t> starts;
  /// Whether another rank has the same box.
  bool has_copies = false;
};

/// Which of the ranks of a sharded model an artifact is for.
struct Share {
  std::int64_t rank;
  std::int64_t ranks;
  /// The same in the shares that fit together.
  std::int64_t fingerprint;
  std::vector<Part> inputs;
  std::vector<Part> outputs;
};

struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<State> states;
  std::optional<Share> share;
};

/// One line of `kiln inspect`: a kernel launch of the entry point.
struct KernelSummary {
  std::string strategy;
  std::vector<std::string> sources;  // the model's nodes that it computes
};

/// The kernels of a model that runs on a GPU.
struct GpuCode {
  bool is_cuda = false;
  /// OpenCL C, or PTX.
  std::string text;
  /// For CUDA: a cubin, and what it is for, as in 80 for sm_80.
  std::string binary;
  std::int64_t architecture = 0;
  bool uses_float64 = false;
  /// For each, the kinds of its parameters after the first, as in abi.h.
  std::vector<std::string> kernels;
  /// What they may report.
  std::vector<std::string> messages;
};

/// The memory that a run takes besides its inputs and the weights, with every open size at 1.
struct Footprint {
  std::int64_t arena_bytes = 0;
  std::int64_t scratch_bytes = 0;  // for each thread
  /// All that is allocated by itself: the outputs, and the buffers of one pass through each branch and loop.
  std::int64_t heap_bytes = 0;
  /// Whether the first two depend on no open size.
  bool is_fixed = true;
};

/// Native code for one kind of machine.
struct Code {
  std::string target;                 // "x86-64-v3"
  std::string architecture;           // "x86_64" or "aarch64"
  std::vector<std::string> features;  // that the CPU must have, by LLVM's names: "avx2", "fma", "avx512f"
  /// Position-independent code and its constants, with no relocations left. It runs from any page-aligned address.
  std::vector<std::byte> image;
  std::int64_t entry_offset = 0;  // of the abi::Entry in the image
  /// The code takes every buffer from `allocate`, and the runtime is to put guard pages round each.
  bool guard_pages = false;
  std::vector<KernelSummary> kernels;
  /// Then the image has only the entry point.
  std::optional<GpuCode> gpu;
  std::optional<Footprint> footprint;
};

/// A weight that is computed only as it is written, so that one at a time is in memory.
struct PendingWeight {
  std::int64_t offset;  // from abi::Call::weights; weights come in ascending order
  std::int64_t bytes;
  std::function<void(std::span<std::byte>)> produce;  // fills `bytes` zeroed bytes
};

struct PendingVariant {
  Code code;
  std::vector<PendingWeight> weights;
};

/// What the compiler hands to the writer.
struct Contents {
  Signature signature;
  std::vector<PendingVariant> variants;  // best first
};

}  // namespace kiln::artifact
