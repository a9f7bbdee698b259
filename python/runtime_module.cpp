// kiln._runtime: loading and running artifacts. python/kiln/_runtime.pyi documents it.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "device_arrays.h"
#include "job.h"
#include "plugins/registry.h"
#include "runtime/context.h"
#include "runtime/inputs.h"
#include "runtime/shares.h"
#include "support/atomic_file.h"
#include "support/unbound.h"
#include "text.h"

namespace kiln::python {
namespace {

using artifact::Port;
using artifact::Signature;
using runtime::Context;
using runtime::Model;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

void translate_exception(const std::exception_ptr& exception, void* error_type) {
  try {
    std::rethrow_exception(exception);
  } catch (const Unbound& error) {
    nb::list values;
    for (const std::string& name : error.demands().values) values.append(decode(name));
    const nb::object type = nb::module_::import_("kiln._error").attr("UnboundError");
    PyErr_SetObject(type.ptr(), type(decode(error.what()), values, error.demands().sizes).ptr());
  } catch (const Error& error) {
    PyErr_SetObject(static_cast<PyObject*>(error_type), decode(error.what()).ptr());
  } catch (const InternalError& error) {
    PyErr_SetObject(PyExc_RuntimeError, decode(cat("internal error (a bug in Kiln): ", error.what())).ptr());
  }
}

nb::list to_list(const std::vector<artifact::Extent>& extents) {
  nb::list shape;
  for (const artifact::Extent& extent : extents) {
    const auto* symbol = std::get_if<std::string>(&extent);
    shape.append(symbol != nullptr ? nb::object(decode(*symbol)) : nb::int_(std::get<std::int64_t>(extent)));
  }
  return shape;
}

nb::object bfloat16_bits(nb::handle tensor) {
  constexpr nb::dlpack::dtype kBfloat16{static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};
  nb::ndarray<nb::ro, nb::device::cpu> array;
  if (!nb::try_cast(tensor, array, false) || array.dtype() != kBfloat16) return nb::none();
  const nb::capsule owner(new auto(array), [](void* held) noexcept { delete static_cast<decltype(array)*>(held); });
  const std::vector<std::size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return nb::cast(
      nb::ndarray<nb::numpy, const std::uint16_t>(array.data(), shape.size(), shape.data(), owner, array.stride_ptr()));
}

Signature without_companions(Signature signature) {
  const auto is_companion = [](const Port& port) { return port.role != Port::Role::kValue; };
  std::erase_if(signature.inputs, is_companion);
  std::erase_if(signature.outputs, is_companion);
  return signature;
}

nb::dict starts_of_parts(const Signature& signature) {
  nb::dict starts;
  if (!signature.share) return starts;
  for (const auto* parts : {&signature.share->inputs, &signature.share->outputs}) {
    for (const artifact::Part& part : *parts) starts[decode(part.name)] = part.starts;
  }
  return starts;
}

void write_pieces(const std::filesystem::path& path, const nb::iterable& pieces) {
  write_atomically(path, [&](const OutputFile& file) {
    for (const nb::handle piece : pieces) {
      const BorrowedArray bytes(piece[1], DType::kUint8);
      const auto offset = nb::cast<std::int64_t>(piece[0]);
      const nb::gil_scoped_release release;
      file.write(offset, bytes.bytes());
    }
  });
}

int lend_memory(PyObject* self, Py_buffer* view, int flags) {
  if (!nb::inst_ready(self)) {
    view->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, "only a run makes an output's memory");
    return -1;
  }
  const Memory& memory = *nb::inst_ptr<Memory>(self);
  return PyBuffer_FillInfo(view, self, memory.buffer.get(), memory.bytes, /*readonly=*/0, flags);
}

void bind_signature(nb::module_& module) {
  nb::class_<Port>(module, "Port")
      .def_prop_ro("name", [](const Port& port) { return decode(port.name); })
      .def_prop_ro("dtype", [](const Port& port) { return to_string(port.dtype); })
      .def_prop_ro("shape", [](const Port& port) { return to_list(port.shape); })
      .def_prop_ro("is_shapes", [](const Port& port) { return port.role == Port::Role::kShapes; })
      .def_prop_ro("is_presence", [](const Port& port) { return port.role == Port::Role::kPresence; })
      .def_prop_ro("outline",
                   [](const Port& port) { return port.outline ? nb::object(to_list(*port.outline)) : nb::none(); })
      .def_ro("alias", &Port::alias)
      .def("refuse_type", [](const Port& port, const std::string& found) { runtime::wrong_type(port, found); });
  nb::class_<Signature>(module, "Signature")
      .def_ro("inputs", &Signature::inputs)
      .def_ro("outputs", &Signature::outputs)
      .def_prop_ro("has_peers", artifact::has_peers)
      .def_prop_ro("starts", starts_of_parts)
      .def("without_state", artifact::without_state)
      .def("without_companions", without_companions)
      .def("refuse_name", [](const Signature& self, const std::string& name) { runtime::unknown_input(self, name); })
      .def("refuse_state", [](const Signature& self, const std::string& name) { runtime::refuse_state(self, name); })
      .def("refuse_count", runtime::wrong_count)
      .def("refuse_missing", runtime::missing_input);
}

/// An artifact, whose code is mapped when it is first needed. So one that was compiled for another CPU can be saved.
struct Compiled {
  artifact::Artifact artifact;
  std::shared_ptr<const Model> mapped;

  const std::shared_ptr<const Model>& model() { return mapped ? mapped : mapped = std::make_shared<Model>(artifact); }
};

Compiled load(const std::filesystem::path& path) {
  Compiled compiled{runtime::read_own(path)};
  compiled.model();  // refuses an artifact that cannot run here
  return compiled;
}

std::optional<std::uintptr_t> stream_of(Context& context) {
  const std::optional<artifact::GpuCode>& code = context.model().variant().code.gpu;
  std::optional<std::uintptr_t> number;
  if (code && code->is_cuda)
    context.gpu()->queue().lend([&](void* stream) { number = reinterpret_cast<std::uintptr_t>(stream); });
  return number;
}

void bind_model(nb::module_& module) {
  using Path = std::filesystem::path;
  nb::class_<Compiled>(module, "Model")
      .def_prop_ro("signature", [](const Compiled& self) { return self.artifact.signature; })
      .def_prop_ro("size", [](const Compiled& self) { return self.artifact.bytes.size(); })
      .def(
          "check_weights", [](const Compiled& self) { artifact::check_weights(self.artifact); }, WithoutGil())
      .def("save", [](const Compiled& self, const Path& path) { runtime::save(self.artifact, path); }, WithoutGil());
  module.def("load", load, WithoutGil());
  module.def("load_descriptor", [](int descriptor) { return Compiled{artifact::read(descriptor, "the model")}; });

  static const PyType_Slot kBufferSlots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(lend_memory)}, {0, nullptr}};
  const nb::class_<Memory> memory(module, "Memory", nb::type_slots(kBufferSlots));
  nb::class_<Context>(module, "Context")
      .def("__init__", [](Context* self, Compiled& compiled,
                          std::int64_t threads) { new (self) Context(compiled.model(), threads); })
      .def_prop_ro("stream", stream_of)
      .def("run_on_device", run_on_device)
      .def("reset", [](Context& context) { context.state().reset(); })
      .def("run", [](Context& context, const nb::list& arrays) {
        return call_with_arrays(context.model().signature(), arrays,
                                [&](const auto& inputs) { return context.run(inputs); });
      });
  module.def("write_atomically", write_pieces);
  module.def("load_plugin", plugins::load);
  module.def("thread_count", runtime::thread_count);
}

}  // namespace
}  // namespace kiln::python

NB_MODULE(_runtime, module) {
  using namespace kiln::python;
  nb::set_leak_warnings(false);  // a daemon thread may hold a model as the interpreter exits
  // The translator serves the compiler's module too. It keeps its reference to the type for good.
  nb::object error_type = nb::module_::import_("kiln._error").attr("Error");
  nb::register_exception_translator(translate_exception, error_type.release().ptr());
  module.attr("version") = KILN_VERSION;
  module.def("bfloat16_bits", bfloat16_bits);
  bind_signature(module);
  bind_model(module);
  bind_job(module);
}
