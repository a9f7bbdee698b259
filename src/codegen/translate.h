// From the loop IR to LLVM's, an instruction at a time.
#pragma once

#include <cstdint>
#include <string>

#include "loop/program.h"
#include "target/target.h"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace kiln::codegen {

/// The symbol by which other routines refer to a kernel.
std::string kernel_symbol(std::int64_t kernel);

/// Adds `routine` to `module`. Cells become SSA values; nothing else is left for an optimiser to do.
llvm::Function& translate(const loop::Routine& routine, const std::string& symbol, const Target& target,
                          llvm::Module& module);

}  // namespace kiln::codegen
