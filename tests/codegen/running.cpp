#include "codegen/running.h"

#include "abi/abi.h"
#include "codegen/codegen.h"
#include "runtime/float_mode.h"
#include "runtime/math.h"
#include "support/targets.h"
#include "support/text.h"

namespace kiln::codegen {
namespace {

constexpr std::int64_t kArguments = 8;

struct LoggedCall : abi::Call {
  std::vector<std::string> log;
  alignas(64) std::byte memory[256];
};

template <typename... Parts>
LoggedCall& log(abi::Call* call, const Parts&... parts) {
  auto& logged = *static_cast<LoggedCall*>(call);
  logged.log.push_back(cat(parts...));
  return logged;
}

void* give_memory(LoggedCall& call, std::int64_t bytes) {
  call.failed = bytes < 0;
  return call.failed ? nullptr : call.memory;
}

constexpr abi::Services kServices{
    .launch =
        [](abi::Call* call, abi::Kernel kernel, const std::int64_t* arguments, std::int64_t tasks, std::int64_t) {
          void* scratch = static_cast<LoggedCall*>(call)->memory;
          // In two calls, as two threads would.
          if (tasks > 1) kernel(call, arguments, 0, tasks / 2, scratch);
          if (tasks > 0) kernel(call, arguments, tasks / 2, tasks, scratch);
        },
    .arena = [](abi::Call* call, std::int64_t bytes) { return give_memory(log(call, "arena ", bytes), bytes); },
    .allocate = [](abi::Call* call, std::int64_t bytes) { return give_memory(log(call, "allocate ", bytes), bytes); },
    .release = [](abi::Call* call, void* memory) { log(call, "release ", *static_cast<std::int64_t*>(memory)); },
    .set_output = [](abi::Call* call, std::int64_t index, void*,
                     const std::int64_t* shape) { log(call, "set_output ", index, " ", shape[0], " ", shape[1]); },
    .fail = [](abi::Call* call, const char* message,
               const std::int64_t* values) { log(call, "fail ", message, " ", values[0]).failed = 1; },
    .external = [](abi::Call* call, const char* name, const abi::Tensor*, std::int64_t operands, abi::Tensor*,
                   std::int64_t results) { log(call, "external ", name, " ", operands, " ", results); },
    .math = runtime::math,
};

}  // namespace

std::vector<Target> runnable_targets() {
  std::vector<Target> targets = named_targets();
  std::erase_if(targets, std::not_fn(runs_here));
  return targets;
}

loop::Program entry_program(const Build& build) {
  loop::Builder entry(loop::Routine::Kind::kEntry);
  build(entry);
  return {entry.finish()};
}

loop::Program kernel_program(const Build& build, const Dim& tasks) {
  loop::Program program = entry_program([&](loop::Builder& entry) {
    std::vector<loop::Register> arguments(kArguments);
    for (std::int64_t i = 0; i < kArguments; ++i) arguments[i] = entry.load({}, {entry.inputs(), i});
    entry.bind(Dim::symbol("n"), arguments[0]);
    entry.launch(0, arguments, tasks, 0);
  });
  loop::Builder kernel(loop::Routine::Kind::kKernel, [&](const Dim&) { return kernel.argument(0); });
  build(kernel);
  program.kernels.push_back(kernel.finish());
  return program;
}

std::string assembly(const loop::Program& program, const Target& target) {
  std::string result;
  generate(program, target, {.dump = [&](std::string_view extension, const std::string& text) {
             if (extension == "s") result = text;
           }});
  return result;
}

Executable::Executable(const loop::Program& program, const Target& target) {
  const Image image = generate(program, target);
  code_ = runtime::map_code(image.bytes);
  entry_offset_ = image.entry_offset;
}

std::vector<std::string> Executable::run(Ints words) const {
  words.resize(kArguments);
  LoggedCall call{{&kServices, reinterpret_cast<const std::byte*>(words.data()),
                   reinterpret_cast<const abi::Tensor*>(words.data())}};
  const runtime::ScopedFloatMode mode;
  reinterpret_cast<abi::Entry>(code_.get() + entry_offset_)(&call);
  return call.log;
}

}  // namespace kiln::codegen
