// Minima and maxima, for machines whose instructions for them propagate NaN.
#pragma once

namespace llvm {
class Function;
}

namespace kiln::codegen {

/// The loop IR spells the minimum and the maximum of floats as comparisons and selections, which x86 matches. This
/// turns them into LLVM's `minimum` and `maximum`, each of which is one instruction on aarch64.
void recognize_extrema(llvm::Function& function);

}  // namespace kiln::codegen
