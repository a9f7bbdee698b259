#include "profile/roofline.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "artifact/writer.h"
#include "codegen/codegen.h"
#include "loop/builder.h"
#include "runtime/context.h"

namespace kiln::profile {
namespace {

using Clock = std::chrono::steady_clock;
using loop::Register;

/// Enough to hide the latency of a multiply-add, and few enough for sixteen registers.
constexpr int kChains = 12;
constexpr std::int64_t kPeakSteps = 1 << 20;
/// A core reads several runs of memory at once faster than one.
constexpr int kStreams = 8;
constexpr std::int64_t kLeastSet = 1 << 16;
constexpr std::int64_t kMostSet = 1 << 29;
constexpr std::int64_t kLeastBytesRead = 1 << 26;
constexpr int kTries = 6;

/// One step of a probe, for one of its accumulators. `memory` is the thread's own part of the working set.
using Step = std::function<Register(loop::Builder& builder, Register memory, const Dim& step, int chain, Register x)>;

struct Probe {
  int chains;
  std::int64_t rounds;
  std::int64_t steps;
  std::int64_t bytes;  // for each thread
  Step step;
};

loop::Program program_of(const Probe& probe, int lanes, int threads) {
  loop::Builder kernel(loop::Routine::Kind::kKernel);
  kernel.for_each_task(threads, [&](const Dim& task) {
    const Register memory = kernel.apply(Function::kAdd, {kernel.argument(0), kernel.value(task * probe.bytes)});
    std::vector<loop::Cell> cells;
    for (int i = 0; i < probe.chains; ++i)
      cells.push_back(kernel.cell(kernel.load({DType::kFloat32, lanes}, {memory, i})));
    kernel.repeat(probe.rounds, [&](const Dim&) {
      kernel.repeat(probe.steps, [&](const Dim& step) {
        for (int i = 0; i < probe.chains; ++i)
          kernel.write(cells[i], probe.step(kernel, memory, step, i, kernel.read(cells[i])));
      });
    });
    for (int i = 0; i < probe.chains; ++i) kernel.store(kernel.read(cells[i]), {memory, i * lanes});
  });
  loop::Builder entry(loop::Routine::Kind::kEntry);
  entry.launch(0, {entry.load({}, {entry.inputs(), 0})}, threads, 0);
  loop::Program program{.entry = entry.finish()};
  program.kernels.push_back(kernel.finish());
  return program;
}

/// The least of several tries.
double seconds_for(const Probe& probe, const Target& target, int threads) {
  codegen::Image image = codegen::generate(program_of(probe, target.vector_bytes / 4, threads), target, {});
  const std::int64_t bytes = probe.bytes * threads;
  const OutputFile file = OutputFile::in_memory("probe");
  write(
      artifact::Contents{
          {.inputs = {{"memory", DType::kUint8, {bytes}}}},
          {{{target.name, target.architecture, target.features, std::move(image.bytes), image.entry_offset}}}},
      file);
  runtime::Context context(std::make_shared<runtime::Model>(artifact::read(file.descriptor(), "probe")), threads);

  const runtime::Buffer memory = runtime::allocate_pages(bytes);
  std::fill_n(memory.get(), bytes, std::byte{0});  // or every page would be the one page of zeros
  const abi::Tensor input{memory.get(), &bytes, 1, static_cast<std::int64_t>(DType::kUint8)};
  Clock::duration least = Clock::duration::max();
  for (int i = 0; i < kTries; ++i) {
    const auto start = Clock::now();
    context.run({&input, 1});
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double>(least).count();
}

}  // namespace

Roofline::Roofline(Target target, int threads) : target_(std::move(target)), threads_(threads) {
  const Step step = [](loop::Builder& builder, Register, const Dim&, int, Register x) {
    return builder.multiply_add(x, x, x);
  };
  const double operations = 2.0 * kChains * kPeakSteps * target_.vector_bytes / 4 * threads;
  peak_ = operations / seconds_for({kChains, 1, kPeakSteps, kLeastSet, step}, target_, threads);
}

double Roofline::bandwidth(double working_set) {
  const std::int64_t set =
      std::bit_floor<std::uint64_t>(std::clamp<double>(working_set / threads_, kLeastSet, kMostSet));
  if (const auto known = bandwidths_.find(set); known != bandwidths_.end()) return known->second;
  const std::int64_t rounds = std::max<std::int64_t>(kLeastBytesRead / set, 1);
  const std::int64_t steps = set / target_.vector_bytes / kStreams;
  const Step step = [&](loop::Builder& builder, Register memory, const Dim& i, int stream, Register x) {
    return builder.apply(Function::kAdd, {x, builder.load(x.type, {memory, (i + stream * steps) * x.type.lanes})});
  };
  return bandwidths_[set] =
             1.0 * set * rounds * threads_ / seconds_for({kStreams, rounds, steps, set, step}, target_, threads_);
}

}  // namespace kiln::profile
