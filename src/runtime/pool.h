// The process's one pool of worker threads.
#pragma once

#include <cstdint>

#include "abi/abi.h"

namespace kiln::runtime {

inline constexpr int kMaxThreads = 256;

/// One launch of a kernel.
struct Job {
  abi::Kernel kernel;
  abi::Call* call;
  const std::int64_t* arguments;
  std::int64_t tasks;
  std::byte* const* scratch;  // for each thread of the team; the caller's is first
  std::int64_t scratch_bytes;
};

class Pool;

/// The calling thread, with the pool's workers, for the length of one call. It takes the pool at the first job that
/// has work to share, and works alone for as long as another team has it.
class Team {
 public:
  explicit Team(int threads) : threads_(threads) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Returns once every task has run.
  void run(const Job& job);

 private:
  int threads_;
  Pool* pool_ = nullptr;
};

}  // namespace kiln::runtime
