// The loop IR's dot products, in a target's own instructions where it has them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "loop/program.h"
#include "target/target.h"

namespace kiln::codegen {

/// Only the target's features count, so a schedule that was made for another machine still runs, and gives the same.
llvm::Value* dot(llvm::IRBuilder<>& builder, const Target& target, loop::Dot kind,
                 llvm::ArrayRef<llvm::Value*> operands);

}  // namespace kiln::codegen
