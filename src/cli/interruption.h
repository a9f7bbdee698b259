// Letting Ctrl-C wait until a half-written file has been removed.
#pragma once

#include <array>
#include <csignal>

namespace kiln::cli {

/// While this lives, a signal that asks the process to end is only noted. It takes effect when this is destroyed.
class DeferredInterruption {
 public:
  DeferredInterruption();
  DeferredInterruption(const DeferredInterruption&) = delete;
  DeferredInterruption& operator=(const DeferredInterruption&) = delete;
  ~DeferredInterruption();

  /// Throws if a signal has come, so that the stack unwinds to the destructor.
  static void check();
  /// How many signals have come, for work that winds up at the first and gives up at the second.
  static int count();

 private:
  static constexpr std::array kSignals{SIGHUP, SIGINT, SIGTERM};
  std::array<void (*)(int), kSignals.size()> previous_{};
};

}  // namespace kiln::cli
