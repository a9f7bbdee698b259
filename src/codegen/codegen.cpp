#include "codegen/codegen.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "codegen/linker.h"
#include "codegen/machine.h"
#include "codegen/translate.h"
#include "loop/verifier.h"
#include "support/text.h"

namespace kiln::codegen {
namespace {

constexpr const char* kEntrySymbol = "entry";
/// Beyond this, the largest routines decide how long it all takes.
constexpr std::int64_t kMostThreads = 8;

/// Compiles each routine to a file of its own, on as many threads as there are.
class Compilation {
 public:
  Compilation(const loop::Program& program, const Target& target, Machine::Format format)
      : program_(program), target_(target), format_(format), total_(program.kernels.size() + 1), files_(total_) {}

  /// The entry's file, then the kernels'. Only the calling thread reports progress.
  std::vector<std::string> run(const decltype(Observer::progress)& progress = {}) && {
    const auto report = [&] {
      if (progress) progress(done_, total_);
    };
    const std::int64_t threads = std::min<std::int64_t>({std::thread::hardware_concurrency(), total_, kMostThreads});
    std::vector<std::future<void>> helpers;
    for (std::int64_t i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, [&] { work([] {}); }));
    work(report);
    for (std::future<void>& helper : helpers) helper.get();
    report();
    return std::move(files_);
  }

 private:
  void work(const std::function<void()>& before_each) try {
    Machine machine(target_);
    for (std::int64_t i = next_++; i < total_; i = next_++) {
      before_each();
      files_[i] = i == 0 ? machine.compile(program_.entry, kEntrySymbol, format_)
                         : machine.compile(program_.kernels[i - 1], kernel_symbol(i - 1), format_);
      ++done_;
    }
  } catch (...) {
    next_ = total_;  // stops the other threads
    throw;
  }

  const loop::Program& program_;
  const Target& target_;
  Machine::Format format_;
  std::int64_t total_;
  std::vector<std::string> files_;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> done_ = 0;
};

}  // namespace

Image generate(const loop::Program& program, const Target& target, const Observer& observer) {
  loop::verify(program);
  if (observer.dump) {
    observer.dump("ll", join(Compilation(program, target, Machine::Format::kLlvm).run(), "\n"));
    observer.dump("s", join(Compilation(program, target, Machine::Format::kAssembly).run(), "\n"));
  }
  return link(Compilation(program, target, Machine::Format::kObject).run(observer.progress), kEntrySymbol);
}

}  // namespace kiln::codegen
