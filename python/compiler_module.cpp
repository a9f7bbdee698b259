// kiln._compiler: reading and compiling models, and the command line. python/kiln/_compiler.pyi documents it.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <mutex>

#include "arrays.h"
#include "artifact/writer.h"
#include "cli/commands.h"
#include "cli/interpreted.h"
#include "cli/progress.h"
#include "driver/sharding.h"
#include "driver/variants.h"
#include "manifest.h"
#include "passes/keep_state.h"
#include "plugins/registry.h"
#include "quantize/apply.h"
#include "sharding.h"
#include "shared_graph.h"
#include "target/target.h"
#include "tracing.h"
#include "training.h"
#include "tune/records.h"

namespace kiln::python {
namespace {

using namespace std::chrono_literals;
using Path = std::filesystem::path;

/// A library should not draw on the terminal for a compile that nobody has to wait for.
constexpr auto kProgressDelay = 1s;
/// Taking the GIL can mean a wait of 5 ms, if another thread is running Python.
constexpr auto kSignalCheckInterval = 50ms;
/// The level of the stack that a warning blames.
constexpr int kCallerOfCompile = 3;

/// One thread's runs of a graph.
struct Interpreter {
  explicit Interpreter(const SharedGraph& shared) : mutex(*shared.mutex), context(shared.graph) {}

  std::mutex& mutex;
  cli::InterpretedContext context;
};

std::optional<std::string> text_of(const std::optional<Path>& path) {
  return path ? std::optional(path->string()) : std::nullopt;
}

void add_constant(ReadOptions& options, const std::string& name, const std::string& type, nb::handle array) {
  options.constants.insert_or_assign(name, copy_of_array(cat("constant ", quote(name)), type, array));
}

SharedGraph* read_file(const Path& path, const ReadOptions& options) {
  const nb::gil_scoped_release release;
  return new SharedGraph(read_model(path.string(), options));
}

SharedGraph* read_bytes(const nb::bytes& model, const ReadOptions& options) {
  const std::span bytes(static_cast<const std::byte*>(model.data()), model.size());
  const nb::gil_scoped_release release;
  return new SharedGraph(read_model(bytes, options));
}

SharedGraph* with_state(const SharedGraph& shared, const passes::StateNames& names) {
  const nb::gil_scoped_release release;
  const std::lock_guard lock(*shared.mutex);
  return new SharedGraph(passes::keep_state(shared.graph, names), shared.mutex);
}

SharedGraph* with_recipe(const SharedGraph& shared, const Path& recipe) {
  const nb::gil_scoped_release release;
  const std::lock_guard lock(*shared.mutex);
  return new SharedGraph(quantize::apply_recipe(shared.graph, quantize::read_recipe(recipe.string())), shared.mutex);
}

/// Runs Python's signal handlers, so that Ctrl-C throws.
void check_signals() {
  const nb::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

nb::object compile_graph(SharedGraph& shared, const std::string& target, bool guard_pages,
                         const std::optional<Path>& dump, const std::vector<std::string>& disabled_passes,
                         const std::optional<Path>& tuning, const Sharding* sharding,
                         const std::vector<std::string>& backends) {
  std::optional<std::string> warning;
  const OutputFile file = OutputFile::in_memory("the compiled model");
  {
    const nb::gil_scoped_release release;
    const std::lock_guard lock(*shared.mutex);
    cli::ProgressLine line(kProgressDelay);
    std::chrono::steady_clock::time_point next_check;
    const auto progress = [&](std::string_view stage, std::int64_t done, std::int64_t total) {
      line.update(stage, done, total);
      if (std::chrono::steady_clock::now() < next_check) return;
      check_signals();
      next_check = std::chrono::steady_clock::now() + kSignalCheckInterval;
    };
    const auto compile_for = [&](const std::string& name) {
      const tune::TunedTarget tuned(name, text_of(tuning));
      const CompileOptions options{pipeline_without(disabled_passes, tuned.target()), guard_pages, text_of(dump),
                                   progress, backends};
      artifact::Contents contents =
          sharding == nullptr ? compile(shared.graph, options)
                              : compile_share(shard::find_plan(shared.graph, sharding->request, sharding->speeds),
                                              sharding->rank, options);
      if (!warning) warning = tuned.warning();
      return contents;
    };
    write(compile_for_each(target, dump || sharding != nullptr, compile_for), file);
  }
  if (warning && PyErr_WarnEx(PyExc_UserWarning, warning->c_str(), kCallerOfCompile) != 0) throw nb::python_error();
  // The other module loads it, so that every model in the process runs on that module's pool.
  return nb::module_::import_("kiln._runtime").attr("load_descriptor")(file.descriptor());
}

nb::list interpret_graph(Interpreter& interpreter, const nb::list& arrays) {
  return call_with_arrays(interpreter.context.signature(), arrays, [&](std::span<const abi::Tensor> inputs) {
    const std::lock_guard lock(interpreter.mutex);
    return interpreter.context.run(inputs);
  });
}

std::string describe_host() {
  // This stops compiling if a target gains a field, which the cache's keys would otherwise miss.
  const auto [name, architecture, features, vector_bytes, vector_registers, level1, level2, unrolled, byte_dot,
              counts_bits, advisor, gpu] = find_target("host");
  return cat(name, " ", architecture, " ", join(features), " ", vector_bytes, " ", vector_registers, " ", level1, " ",
             level2, " ", unrolled);
}

int run_command_line(const std::vector<nb::bytes>& encoded) {
  std::vector<std::string> words;
  words.reserve(encoded.size());
  for (const nb::bytes& word : encoded) words.emplace_back(word.c_str(), word.size());
  return cli::run_command_line(words);
}

}  // namespace
}  // namespace kiln::python

NB_MODULE(_compiler, module) {
  using namespace kiln::python;
  using kiln::ReadOptions;
  nb::module_::import_("kiln._runtime");  // for its types and its translation of errors

  nb::class_<ReadOptions>(module, "ReadOptions")
      .def(nb::init<>())
      .def_rw("shapes", &ReadOptions::shapes)
      .def_rw("inputs", &ReadOptions::inputs)
      .def_rw("outputs", &ReadOptions::outputs)
      .def_rw("state", &ReadOptions::state)
      .def_rw("signature", &ReadOptions::signature)
      .def("set_weights", [](ReadOptions& options, const Path& path) { options.weights = path.string(); })
      .def("add_constant", add_constant);
  nb::class_<SharedGraph>(module, "Graph")
      .def_ro("signature", &SharedGraph::signature)
      .def("compile", compile_graph, nb::arg("target"), nb::arg("guard_pages"), nb::arg("dump").none(),
           nb::arg("disabled_passes"), nb::arg("tuning").none(), nb::arg("sharding").none(), nb::arg("backends"))
      .def("with_state", with_state)
      .def("with_recipe", with_recipe);
  nb::class_<Interpreter>(module, "Interpreter")
      .def(nb::init<const SharedGraph&>(), nb::keep_alive<1, 2>())
      .def("run", interpret_graph)
      .def("reset", [](Interpreter& interpreter) { interpreter.context.state().reset(); });
  module.def("read_file", read_file);
  module.def("read_bytes", read_bytes);
  bind_manifest(module);
  bind_sharding(module);
  bind_tracing(module);
  bind_training(module);
  module.def("load_plugin", kiln::plugins::load);
  for (const nb::handle path : nb::module_::import_("kiln._plugins").attr("loaded"))
    kiln::plugins::load(nb::cast<std::string>(path));
  module.def("describe_host", describe_host);
  module.def("run_command_line", run_command_line);
}
