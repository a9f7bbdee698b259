// Runs built routines on this machine, with services that keep a log.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "loop/builder.h"
#include "runtime/memory.h"
#include "target/target.h"

namespace kiln::codegen {

using Build = std::function<void(loop::Builder&)>;

/// The targets that this CPU can run.
std::vector<Target> runnable_targets();

inline std::int64_t word(const void* pointer) { return reinterpret_cast<std::int64_t>(pointer); }

/// A program that launches one kernel, with the run's words as its arguments. The symbol "n" is argument 0.
loop::Program kernel_program(const Build& build, const Dim& tasks = 1);
loop::Program entry_program(const Build& build);

std::string assembly(const loop::Program& program, const Target& target);

class Executable {
 public:
  Executable(const loop::Program& program, const Target& target);

  /// Both the call's inputs and its weights are `words`. Gives a line for each service that was called, but for
  /// launches and mathematics. Memory of a negative size cannot be had.
  std::vector<std::string> run(Ints words) const;

 private:
  runtime::Buffer code_;
  std::int64_t entry_offset_;
};

}  // namespace kiln::codegen
