// Errors that generated code raises.
#pragma once

#include "loop/builder.h"
#include "ops/control.h"

namespace kiln::lower {

/// Fails the call in the name of `origins`, and leaves. The holes in `message` are filled with `values`.
void emit_failure(loop::Builder& builder, const Origins& origins, ops::Message message,
                  const std::vector<loop::Register>& values);

}  // namespace kiln::lower
