// The contract between generated code and the runtime.
//
// Artifacts outlive releases, so nothing here may change: `Services`, `Call` and `MathFunction` only grow at their end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/dtype.h"

namespace kiln::abi {

/// A dense row-major tensor. Every field is eight bytes, so generated code addresses it as an array of words.
struct Tensor {
  void* data;
  const std::int64_t* shape;
  std::int64_t rank;
  std::int64_t dtype;  // a DType
};

struct Services;

/// One run of a model. The runtime keeps its own state behind these fields.
struct Call {
  const Services* services;
  const std::byte* weights;  // aligned to 64 bytes
  const Tensor* inputs;      // in the signature's order, already checked against it
  std::int64_t failed;       // nonzero once anything has failed; generated code then returns as soon as it can
};

/// The first arguments of every launch. Only a profile reads them.
struct Work {
  std::int64_t launch;  // its number, in the order of the entry point's text
  std::int64_t operations;
  std::int64_t weight_bytes;
  std::int64_t other_bytes;
};

/// Runs the tasks from `begin` up to `end` of one kernel. `scratch` belongs to the calling thread. Its first
/// word is zero unless the thread's last call was of this same launch, so a kernel can tell what it left there.
using Kernel = void (*)(Call* call, const std::int64_t* arguments, std::int64_t begin, std::int64_t end, void* scratch);

/// Runs the model.
using Entry = void (*)(Call* call);

/// Functions that generated code takes from the C library, in double precision and an element at a time.
enum class MathFunction : std::int64_t {
  kExp,
  kLog,
  kTanh,
  kErf,
  kPow,
  kFmod,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kExpm1,
  kLog1p,
};

/// All that generated code can ask of the runtime. Memory is aligned to 64 bytes, except behind guard pages, and is
/// never null on success, even for zero bytes. A service that fails records why and sets `Call::failed`.
struct Services {
  /// Runs `tasks` tasks of `kernel` on the pool, and returns when all are done. One task runs on the calling thread.
  void (*launch)(Call*, Kernel kernel, const std::int64_t* arguments, std::int64_t tasks, std::int64_t scratch_bytes);

  /// The context's arena, which is kept from call to call. Asked for at most once in a call.
  void* (*arena)(Call*, std::int64_t bytes);

  /// Memory outside the arena, from any thread. What has not been released is freed when the call ends.
  void* (*allocate)(Call*, std::int64_t bytes);
  void (*release)(Call*, void* memory);

  /// Hands over output `index`, and copies its shape. `data` came from `allocate` and serves no other output; or, for
  /// an output that the signature aliases to an input, it is that input's data.
  void (*set_output)(Call*, std::int64_t index, void* data, const std::int64_t* shape);

  /// Fails the call as bad input, from any thread; the first failure wins. In `message`, each byte `kPlaceholder`
  /// stands for the next of `values`.
  void (*fail)(Call*, const char* message, const std::int64_t* values);

  /// Calls the routine `name`. Each result comes with its rank, its type and room for its shape; the routine fills in
  /// the shape, and data from `allocate`.
  void (*external)(Call*, const char* name, const Tensor* operands, std::int64_t operand_count, Tensor* results,
                   std::int64_t result_count);

  /// A function of one argument ignores `y`.
  double (*math)(MathFunction function, double x, double y);

  /// Makes room for `length` positions along the axis on which the state `input` grows, and gives how many there is
  /// room for. That is the axis's extent in the input's layout, which is not dense. The input's data may move.
  std::int64_t (*reserve)(Call*, std::int64_t input, std::int64_t length);

  /// The rest are for a model on a GPU. There the weights, the data of tensors and all that is allocated are the
  /// device's. This runs `groups` groups of a kernel after those before it, and may return at once.
  void (*enqueue)(Call*, std::int64_t kernel, const std::int64_t* arguments, std::int64_t groups);
  /// Waits for the kernels, and gives an integer of up to eight bytes.
  std::int64_t (*read)(Call*, const void* address, std::int64_t bytes);

  /// Has a back end run a region. plugins/regions.h describes `words`.
  void (*delegate)(Call*, const char* text, const std::int64_t* words, void* const* buffers);
};

/// The routine that runs a plug-in's operator. Its first operand is `plugins::Use::words`, and the others are the
/// inputs.
inline constexpr const char* kOperatorRoutine = "operator";

/// A control character, which `quote` keeps out of the names in a message.
inline constexpr char kPlaceholder = '\x01';

/// `message`, with the next of `values` for each placeholder.
inline std::string filled_in(std::string_view message, const std::int64_t* values) {
  std::string text;
  for (const char c : message) text += c == kPlaceholder ? std::to_string(*values++) : std::string{c};
  return text;
}

/// A GPU kernel has this name and its number. Its first parameter is the address of a `GpuFailure`, and each other is
/// of one of these kinds. For OpenCL an address is two: a buffer, and an offset in bytes.
inline constexpr std::string_view kGpuKernelPrefix = "kernel";
inline constexpr char kAddressParameter = 'a';
inline constexpr char kIntegerParameter = 'i';

/// The threads of a group, and the most memory that they share.
inline constexpr int kGroupSize = 256;
inline constexpr int kSharedBytes = 32 << 10;

/// Written by the first thread that fails.
struct GpuFailure {
  std::int64_t message;  // its number, counted from 1
  std::int64_t values[2];
};

}  // namespace kiln::abi
