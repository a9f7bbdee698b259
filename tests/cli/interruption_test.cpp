#include "cli/interruption.h"

#include <gtest/gtest.h>

#include <cstdio>

#include "support/error.h"

namespace kiln::cli {
namespace {

void interrupt_and_unwind() {
  const DeferredInterruption interruption;
  std::raise(SIGTERM);
  try {
    DeferredInterruption::check();
  } catch (const Error&) {
    std::fputs("cleaned up", stderr);
  }
}

TEST(Interruption, ASignalEndsTheProcessOnlyAfterTheCleanUp) {
  EXPECT_EXIT(interrupt_and_unwind(), testing::KilledBySignal(SIGTERM), "cleaned up");
}

TEST(Interruption, AnIgnoredSignalStaysIgnored) {
  const auto previous = std::signal(SIGHUP, SIG_IGN);
  {
    const DeferredInterruption interruption;
    std::raise(SIGHUP);
    EXPECT_NO_THROW(DeferredInterruption::check());
  }
  std::signal(SIGHUP, previous);
}

}  // namespace
}  // namespace kiln::cli
