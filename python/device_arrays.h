// Tensors that stay on a CUDA device, by way of DLPack.
#pragma once

#include <nanobind/nanobind.h>

#include "runtime/context.h"

namespace kiln::python {

/// As `Context.run`, but an input may be a DLPack capsule on the device, and the outputs offer DLPack there.
nanobind::list run_on_device(runtime::Context& context, const nanobind::list& values);

}  // namespace kiln::python
