// The loop IR: structured control flow over SSA registers that hold scalars or vectors.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/scalar.h"
#include "support/dtype.h"

namespace kiln::loop {

struct Type {
  DType dtype = DType::kInt64;
  int lanes = 1;  // a power of two

  bool operator==(const Type&) const = default;
};

struct Register {
  int id = -1;
  Type type;

  explicit operator bool() const { return id >= 0; }
};

/// A mutable variable.
struct Cell {
  int id = -1;
  Type type;
};

/// The members of abi::Services.
enum class Service { kLaunch, kArena, kAllocate, kRelease, kSetOutput, kFail, kExternal, kMath };

struct Routine {
  /// An abi::Entry or an abi::Kernel.
  enum class Kind { kEntry, kKernel };

  Kind kind;
};

struct Program {
  Routine entry;
  std::vector<Routine> kernels;
};

}  // namespace kiln::loop
