// A GPU kernel while it is being built.
#pragma once

#include <functional>
#include <map>

#include "abi/abi.h"
#include "lower/entry.h"

namespace kiln::lower::gpu {

using abi::kGroupSize;
using loop::Register;

/// Where in the entry point kernels are being launched.
struct Site {
  Entry& entry;
  const Plan& plan;
  std::function<Register(BufferId)> address_of;

  Register allocate(const Dim& bytes) const;
  void release(Register memory) const;
};

/// Whatever it takes from the entry point becomes a parameter, so layers that are alike share their code.
class Frame {
 public:
  Frame(const Site& site, const Dim& groups);

  loop::Builder builder;
  /// The numbers of this group, and of this thread within it.
  const Dim group;
  const Dim thread;

  /// An address and a size that the entry point has.
  Register address(Register outer);
  Dim size(Register outer);
  /// Where the offsets into `buffer` count from.
  loop::Address origin_of(BufferId buffer);
  void relocate(BufferId buffer, const loop::Address& origin) { local_.insert_or_assign(buffer, origin); }

  /// One variable for `dim`, so that expressions over it stay small. Where it is not below `extent`, it means nothing.
  Dim within(const Dim& dim, const Dim& extent) { return builder.variable(builder.value(dim), extent); }
  Register less(const Dim& a, const Dim& b);
  Register both(Register a, Register b) { return builder.apply(Function::kAnd, {a, b}); }

  /// Ends the kernel, and has the entry point launch it.
  void launch(const Launch& description);

 private:
  Register parameter(Register outer, char kind);

  const Site& site_;
  const Dim groups_;
  std::vector<Register> arguments_;
  std::string kinds_;
  std::map<BufferId, loop::Address> local_;
};

/// Launches a thread for each of `count` elements.
void launch_for_each(const Site& site, const Dim& count, const Launch& description,
                     const std::function<void(Frame&, const Dim& element)>& body);

}  // namespace kiln::lower::gpu
