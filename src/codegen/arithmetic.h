// The loop IR's types, constants and native functions, in LLVM's IR.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "loop/program.h"

namespace kiln::codegen {

/// A bool is one bit. The 16-bit floats are integers, which keeps LLVM from calling a library to compute on them.
llvm::Type* llvm_type(llvm::LLVMContext& context, loop::Type type);

llvm::Constant* llvm_constant(llvm::LLVMContext& context, loop::Type type, std::int64_t number);

/// An `Opcode::kApply`.
llvm::Value* apply(llvm::IRBuilder<>& builder, const loop::Instruction& instruction,
                   llvm::ArrayRef<llvm::Value*> operands);

}  // namespace kiln::codegen
