// How tensors cross between C++ and the package's Python code, which has checked their types and made them dense.
#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <utility>
#include <vector>

#include "abi/abi.h"
#include "artifact/contents.h"
#include "runtime/output.h"
#include "support/error.h"

namespace kiln::python {

namespace nb = nanobind;

/// The memory of a dense array, which cannot move or be freed while this lives. It does not ask for the element type,
/// because NumPy cannot describe those of ml_dtypes.
class BorrowedArray {
 public:
  BorrowedArray(nb::handle array, DType dtype) : dtype_(dtype) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
  }
  BorrowedArray(BorrowedArray&& other) noexcept : dtype_(other.dtype_), buffer_(std::exchange(other.buffer_, {})) {}
  ~BorrowedArray() { PyBuffer_Release(&buffer_); }

  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(buffer_.buf), std::size_t(buffer_.len)};
  }

  abi::Tensor view() const {
    if (buffer_.itemsize != size_of(dtype_)) bug("an array's elements are not ", dtype_);
    return {buffer_.buf, buffer_.shape, buffer_.ndim, static_cast<std::int64_t>(dtype_)};
  }

 private:
  DType dtype_;
  Py_buffer buffer_{};
};

/// The bytes of an output. It offers them as a buffer, so a NumPy array can be made on it in one step.
struct Memory {
  runtime::Buffer buffer;
  std::int64_t bytes;
};

/// A shape, and either the output's memory or the index of the input that holds it.
inline nb::tuple export_output(runtime::Output& output, const artifact::Port& port) {
  nb::list shape;
  std::int64_t bytes = size_of(port.dtype);
  for (const std::int64_t extent : output.shape) {
    shape.append(extent);
    bytes *= extent;
  }
  if (!output.owner) return nb::make_tuple(shape, port.alias.value());
  return nb::make_tuple(shape, Memory{std::move(output.owner), bytes});
}

/// Calls `run` on `arrays`, one for each input, without the GIL.
nb::list call_with_arrays(const artifact::Signature& signature, const nb::list& arrays, const auto& run) {
  std::vector<BorrowedArray> borrowed;
  std::vector<abi::Tensor> inputs;
  for (const nb::handle array : arrays) {
    inputs.push_back(borrowed.emplace_back(array, signature.inputs.at(inputs.size()).dtype).view());
  }
  std::vector<runtime::Output> outputs = [&] {
    const nb::gil_scoped_release release;
    return run(inputs);
  }();
  nb::list results;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    results.append(export_output(outputs[index], signature.outputs[index]));
  }
  return results;
}

}  // namespace kiln::python
