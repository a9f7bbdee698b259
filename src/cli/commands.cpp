#include "cli/commands.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <iostream>

#include "artifact/signature.h"
#include "cli/compile.h"
#include "cli/devices.h"
#include "cli/inputs.h"
#include "cli/inspect.h"
#include "cli/interruption.h"
#include "cli/numpy_files.h"
#include "cli/overwriting.h"
#include "cli/profile.h"
#include "cli/quantize.h"
#include "cli/reports.h"
#include "cli/sharding.h"
#include "cli/source.h"
#include "cli/tune.h"
#include "cli/verify.h"
#include "plugins/registry.h"
#include "runtime/ranks.h"
#include "support/atomic_file.h"
#include "support/error.h"

namespace kiln::cli {
namespace {

using Clock = std::chrono::steady_clock;

enum ExitCode { kDone = 0, kResultsDiffer = 1, kBadInput = 2, kUnsupported = 3, kBug = 70 };

/// The first runs fault in the weights and the arena, and wake the CPU.
constexpr std::chrono::milliseconds kWarmUpTime{200};
constexpr std::chrono::seconds kBenchTime{2};

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) fail("cannot print: ", std::strerror(errno));
}

/// Of the ranks of a sharded model, only the first prints and writes.
bool is_silent(const Runner& runner) { return runner.signature.share && runner.signature.share->rank != 0; }

void run_command(const Arguments& arguments) {
  const bool to_npy = arguments.output && arguments.output->ends_with(".npy");
  if (arguments.output && !to_npy && !arguments.output->ends_with(".npz")) {
    fail("the output ", quote(*arguments.output), " must end in .npz or .npy");
  }
  NamedArrays given = read_inputs(arguments);
  const Runner runner = make_runner(arguments);
  const std::vector<artifact::Port> ports = without_state(runner.signature).outputs;
  if (to_npy && ports.size() != 1) fail("an .npy file holds one array, but the model has ", ports.size(), " outputs");
  const Inputs inputs = arrange_inputs(std::move(given), runner.signature, arguments);
  const std::vector<runtime::Output> outputs = runner.run(runner.state.load(inputs.views));
  if (is_silent(runner)) return;

  std::vector<std::pair<std::string, abi::Tensor>> tensors;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const auto& [data, shape, owner] = outputs[index];
    tensors.emplace_back(ports[index].name, abi::Tensor{data, shape.data(), std::ssize(shape),
                                                        static_cast<std::int64_t>(ports[index].dtype)});
  }
  if (arguments.output) {
    const DeferredInterruption interruption;
    to_npy ? write_npy(*arguments.output, tensors[0].second) : write_npz(*arguments.output, tensors);
  }
  for (const auto& [name, tensor] : tensors) print(to_text(name, tensor));
}

void bench_command(const Arguments& arguments) {
  NamedArrays given = read_inputs(arguments);
  const Runner runner = make_runner(arguments);
  const Inputs inputs = arrange_inputs(std::move(given), runner.signature, arguments);
  const auto is_before = [&](Clock::time_point end) {
    const bool by_own_clock = Clock::now() < end;
    return has_peers(runner.signature) ? runtime::Ranks::world().first_of("timing a model", by_own_clock)
                                       : by_own_clock;
  };
  for (const auto end = Clock::now() + kWarmUpTime; is_before(end);) runner.run(runner.state.load(inputs.views));

  std::vector<double> times;
  const auto end = Clock::now() + kBenchTime;
  do {
    const std::vector<abi::Tensor> views = runner.state.load(inputs.views);  // so that each run is the same step
    const auto start = Clock::now();
    runner.run(views);
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  } while (arguments.runs ? std::ssize(times) < *arguments.runs : is_before(end));
  if (is_silent(runner)) return;

  std::ranges::sort(times);
  Measurement measurement{.target = runner.target,
                          .threads = runner.threads,
                          .ranks = runner.signature.share ? runner.signature.share->ranks : 1,
                          .random_inputs = inputs.random,
                          .runs = std::ssize(times),
                          .minimum_ms = times.front(),
                          .median_ms = times[times.size() / 2],
                          .p90_ms = times[times.size() * 9 / 10]};
  for (const auto& [name, array] : inputs.arrays) measurement.input_shapes[name] = array.shape;
  print(arguments.json ? to_json(measurement) : to_text(measurement));
}

void write_text(const std::string& path, const std::string& text) {
  const DeferredInterruption interruption;
  write_atomically(path, std::as_bytes(std::span(text)));
}

void profile_command(const Arguments& arguments) {
  NamedArrays given = read_inputs(arguments);
  const auto context = make_context(arguments);
  const Profile profile = profile_model(arguments, *context, std::move(given), kBenchTime);
  if (arguments.trace) write_text(*arguments.trace, to_chrome_trace(profile));
  if (arguments.html) write_text(*arguments.html, to_html(inspect(arguments, context->model()), &profile));
  print(arguments.json ? to_json(profile) : to_text(profile));
}

void inspect_command(const Arguments& arguments) {
  const Inspection inspection = inspect(arguments);
  if (arguments.html) write_text(*arguments.html, to_html(inspection, nullptr));
  if (arguments.json || !arguments.html) print(arguments.json ? to_json(inspection) : to_text(inspection));
}

ExitCode verify_command(const Arguments& arguments) {
  const Verification verification = verify_model(arguments);
  print(arguments.json ? to_json(verification) : to_text(verification));
  return verification.matches() ? kDone : kResultsDiffer;
}

void tune_command(const Arguments& arguments) {
  const DeferredInterruption interruption;
  const Tuning tuning = tune_model(arguments);
  print(arguments.json ? to_json(tuning) : to_text(tuning));
}

void quantize_command(const Arguments& arguments) {
  const Quantization quantization = quantize_model(arguments);
  print(arguments.json ? to_json(quantization) : to_text(quantization));
}

void plan_command(const Arguments& arguments) {
  const shard::Report report = plan_model(arguments);
  if (!is_for_this_job(arguments) || runtime::Ranks::world().rank() == 0)
    print(arguments.json ? to_json(report) : to_text(report));
}

ExitCode perform(const Arguments& arguments) {
  if (arguments.runs && *arguments.runs < 1) fail("--runs must be at least 1");
  refuse_overwriting(arguments);
  for (const std::string& path : arguments.plugins) plugins::load(path);
  switch (arguments.command) {
    case Command::kDevices: print(arguments.json ? to_json(find_devices()) : to_text(find_devices())); break;
    case Command::kCompile: compile_command(arguments); break;
    case Command::kRun: run_command(arguments); break;
    case Command::kBench: bench_command(arguments); break;
    case Command::kProfile: profile_command(arguments); break;
    case Command::kInspect: inspect_command(arguments); break;
    case Command::kTune: tune_command(arguments); break;
    case Command::kQuantize: quantize_command(arguments); break;
    case Command::kPlan: plan_command(arguments); break;
    case Command::kVerify: return verify_command(arguments);
  }
  return kDone;
}

int report(ExitCode code, const char* message) {
  std::fprintf(stderr, "%s: %s\n", code == kBug ? "internal error (a bug in Kiln)" : "error", message);
  return code;
}

}  // namespace

int run_command_line(const std::vector<std::string>& words) {
  try {
    const auto arguments = parse_arguments(words, std::cout);
    return arguments ? perform(*arguments) : kDone;
  } catch (const Error& error) {
    return report(error.kind() == Error::Kind::kUnsupported ? kUnsupported : kBadInput, error.what());
  } catch (const std::bad_alloc&) {
    return report(kBadInput, "out of memory");
  } catch (const std::exception& error) {
    return report(kBug, error.what());
  }
}

}  // namespace kiln::cli
