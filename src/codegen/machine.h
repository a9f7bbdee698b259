// LLVM's code generator, set up for a target.
#pragma once

#include <memory>
#include <string>

#include "loop/program.h"
#include "target/target.h"

namespace llvm {
class TargetMachine;
}

namespace kiln::codegen {

/// For one thread at a time.
class Machine {
 public:
  enum class Format { kLlvm, kAssembly, kObject };

  explicit Machine(const Target& target);
  ~Machine();

  /// The contents of a file that defines `routine` as `symbol`.
  std::string compile(const loop::Routine& routine, const std::string& symbol, Format format);

 private:
  Target target_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace kiln::codegen
