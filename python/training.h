#pragma once

#include <nanobind/nanobind.h>

namespace kiln::python {

/// Weights, gradients and training steps.
void bind_training(nanobind::module_& module);

}  // namespace kiln::python
