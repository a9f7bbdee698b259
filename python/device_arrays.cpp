#include "device_arrays.h"

#include <nanobind/ndarray.h>

#include <deque>

#include "arrays.h"
#include "runtime/inputs.h"

namespace kiln::python {
namespace {

using DeviceArray = nb::ndarray<nb::ro, nb::device::cuda>;

nb::dlpack::dtype dlpack_type(const artifact::Port& port) {
  using enum nb::dlpack::dtype_code;
  const DType dtype = port.dtype;
  if (is_storage_only(dtype)) unsupported(quote(port.name), " is ", dtype, ", which cannot stay on the device");
  const auto number = is_signed_integer(dtype) ? Int : is_unsigned_integer(dtype) ? UInt : Float;
  const auto code = dtype == DType::kBool ? Bool : dtype == DType::kBfloat16 ? Bfloat : number;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

abi::Tensor view_of(const DeviceArray& array, const artifact::Port& port) {
  if (array.device_id() != 0)
    fail("input ", quote(port.name), " is on CUDA device ", array.device_id(), ", but the model is on device 0");
  if (array.dtype() != dlpack_type(port)) runtime::wrong_type(port, "of another type");
  std::int64_t stride = 1;
  for (std::size_t axis = array.ndim(); array.size() > 0 && axis-- > 0; stride *= array.shape(axis)) {
    if (array.shape(axis) != 1 && array.stride(axis) != stride)
      fail("input ", quote(port.name), " is on the device, and so must be contiguous");
  }
  return {const_cast<void*>(array.data()), array.shape_ptr(), static_cast<std::int64_t>(array.ndim()),
          static_cast<int>(port.dtype)};
}

nb::object offered(runtime::Output& output, const artifact::Port& port) {
  if (port.alias) return nb::int_(*port.alias);
  const nb::capsule owner(new runtime::Buffer(std::move(output.owner)),
                          [](void* held) noexcept { delete static_cast<runtime::Buffer*>(held); });
  const std::vector<std::size_t> shape(output.shape.begin(), output.shape.end());
  return nb::cast(nb::ndarray<nb::array_api>(output.data, shape.size(), shape.data(), owner, nullptr, dlpack_type(port),
                                             nb::device::cuda::value, 0));
}

}  // namespace

nb::list run_on_device(runtime::Context& context, const nb::list& values) {
  const artifact::Signature& signature = context.model().signature();
  std::deque<DeviceArray> on_device;
  std::deque<BorrowedArray> on_host;
  std::vector<abi::Tensor> inputs;
  runtime::Resident resident;
  for (const nb::handle value : values) {
    const artifact::Port& port = signature.inputs.at(inputs.size());
    if (PyCapsule_CheckExact(value.ptr()) != 0) {
      resident.insert(
          inputs.emplace_back(view_of(on_device.emplace_back(nb::cast<DeviceArray>(value, false)), port)).data);
    } else {
      inputs.push_back(on_host.emplace_back(value, port.dtype).view());
    }
  }
  std::vector<runtime::Output> outputs = [&] {
    const nb::gil_scoped_release release;
    return context.run(inputs, nullptr, resident);
  }();
  nb::list results;
  for (std::size_t index = 0; index < outputs.size(); ++index)
    results.append(offered(outputs[index], signature.outputs[index]));
  return results;
}

}  // namespace kiln::python
