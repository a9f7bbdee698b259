// Errors that generated code raises.
#pragma once

#include "loop/builder.h"
#include "ops/control.h"

namespace kiln::lower {

/// Fails the call in the name of `origins`, and leaves. Each "{}" in `message` is filled with the next of `values`.
void emit_failure(loop::Builder& builder, const Origins& origins, std::string message,
                  const std::vector<loop::Register>& values);

}  // namespace kiln::lower
