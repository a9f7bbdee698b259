// The rules of the loop IR.
#pragma once

#include "loop/program.h"

namespace kiln::loop {

/// Checks scopes, types and the operands of every instruction. A broken rule is an InternalError.
void verify(const Program& program);

}  // namespace kiln::loop
