#include "cli/interruption.h"

#include <atomic>

#include "support/error.h"

namespace kiln::cli {
namespace {

// A handler can reach nothing but globals.
std::atomic<int> received = 0;
std::atomic<int> received_count = 0;

void note(int signal) {
  received = signal;
  ++received_count;
}

}  // namespace

DeferredInterruption::DeferredInterruption() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    previous_[i] = std::signal(kSignals[i], note);
    if (previous_[i] == SIG_IGN) std::signal(kSignals[i], SIG_IGN);  // as under nohup
  }
}

DeferredInterruption::~DeferredInterruption() {
  for (std::size_t i = 0; i < kSignals.size(); ++i) std::signal(kSignals[i], previous_[i]);
  received_count = 0;
  if (const int signal = received.exchange(0)) std::raise(signal);
}

void DeferredInterruption::check() {
  if (received != 0) fail("interrupted");
}

int DeferredInterruption::count() { return received_count; }

}  // namespace kiln::cli
