// What a machine is, as far as schedules and code generation care.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "target/advisor.h"

namespace kiln {

/// The alignment of weights and buffers. No vector is wider.
inline constexpr std::int64_t kCacheLine = 64;

/// Addresses a multiple of this apart share a set of the first level of the cache.
inline constexpr std::int64_t kCacheWay = 4096;

/// How a machine multiplies four bytes by four others, and adds the products to a 32-bit lane.
enum class ByteDot {
  kNone,
  kInPairs,  // unsigned by signed, by way of 16-bit sums of two products, which saturate
  kMixed,    // unsigned by signed
  kSigned,
};

struct Gpu {
  enum class Api { kOpenCl, kCuda };

  Api api;
  /// For CUDA: 80 for sm_80, or 0 for that of the device at hand.
  int architecture = 0;
  bool has_tensor_cores = false;
  /// Whether they may multiply float32 with only ten bits of its fraction.
  bool allows_tf32 = false;
};

struct Target {
  std::string name;                   // "x86-64-v3"; for the host, the level and the extensions that it has
  std::string architecture;           // "x86_64" or "aarch64"
  std::vector<std::string> features;  // all that the code may use, by LLVM's names
  std::int64_t vector_bytes;
  std::int64_t vector_registers;
  /// Data cache of one core.
  std::int64_t level1_bytes;
  std::int64_t level2_bytes;
  /// How many steps of a product share the instructions of their loop.
  int unrolled_steps = 4;
  ByteDot byte_dot = ByteDot::kNone;
  /// Whether one instruction counts the bits of each 32-bit lane.
  bool counts_bits = false;
  /// Without one, the best estimate wins.
  Advisor advisor;
  /// If kernels run on a GPU, all the above is of the CPU that launches them.
  std::optional<Gpu> gpu;
};

/// Each level without extensions, and then with all of its own.
std::vector<Target> named_targets();

/// "host", or a level such as "x86-64-v3", perhaps with extensions: "x86-64-v3+vnni". Or "opencl", or "cuda", perhaps
/// with "+sm_90" and "+tf32". Fails, listing the names, on any other.
Target find_target(std::string_view name);

}  // namespace kiln
