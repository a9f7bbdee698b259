// How text crosses from C++ to Python.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace kiln::python {

/// Text from a model need not be UTF-8.
inline nanobind::str decode(std::string_view text) {
  return nanobind::steal<nanobind::str>(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
}

}  // namespace kiln::python
