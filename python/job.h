// The ranks of a job, for kiln._runtime.
#pragma once

#include <nanobind/nanobind.h>

namespace kiln::python {

void bind_job(nanobind::module_& module);

}  // namespace kiln::python
