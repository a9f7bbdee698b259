// The part of kiln._compiler that tells what an ONNX file declares.
#pragma once

#include <nanobind/nanobind.h>

namespace kiln::python {

void bind_manifest(nanobind::module_& module);

}  // namespace kiln::python
