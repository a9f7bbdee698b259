// A job's tasks are cut into units, and each thread gets a contiguous share of them: the same share in every launch,
// so it tends to read what it wrote. It takes half of what is left of its share at a time, from the front, and then
// steals from the backs of the others.
//
// The caller waits for units, never for workers: one that is asleep or has lost its CPU only loses its share. And a
// job cannot end while a unit is claimed, so a successful claim is all the proof that a thread needs to read the job.
#include "runtime/pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "runtime/float_mode.h"

namespace kiln::runtime {
namespace {

using namespace std::chrono_literals;

/// Halving 16 units takes five claims, and threads finish within a sixteenth of a share of each other.
constexpr int kUnitsPerShare = 16;
/// Two cache lines, since CPUs fetch them in pairs.
constexpr int kApart = 128;
/// After this a waiter offers its CPU around, in case the thread that it waits for needs it.
constexpr auto kYieldAfter = 50us;
/// How long an idle worker spins: over a serial stretch of a call, and over the gap between calls in a loop.
constexpr auto kSpinDuringCall = 5ms;
constexpr auto kSpinAfterCall = 200us;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Spins until `ready()`, which it returns, or until `give_up(time waited)`.
bool spin_until(const auto& ready, const auto& give_up) {
  constexpr int kPollsPerClockRead = 64;
  std::chrono::steady_clock::time_point start;
  for (bool first = true;; first = false) {
    for (int poll = 0; poll < kPollsPerClockRead; ++poll) {
      if (ready()) return true;
      relax();
    }
    const auto now = std::chrono::steady_clock::now();
    if (first) start = now;
    if (give_up(now - start)) return false;
    if (now - start > kYieldAfter) sched_yield();
  }
}

/// Tells the kernel that the thread's scratch holds nothing of this job.
void begin(const Job& job, int thread) {
  if (job.scratch_bytes >= sizeof(std::int64_t)) std::fill_n(job.scratch[thread], sizeof(std::int64_t), std::byte{0});
}

/// The units of a share that nobody has claimed, in one word. It carries the job's numbers so that a claim confirms
/// them: a worker left over from a larger team must not join a job that has no scratch for it.
struct alignas(8) Range {
  std::uint16_t front, back;
  std::uint16_t job_units, job_threads;

  bool empty() const { return front == back; }
};
static_assert(kMaxThreads * kUnitsPerShare <= UINT16_MAX && std::atomic<Range>::is_always_lock_free);

struct Seat {
  // A copy of the job shares the range's cache line, so that one miss brings a worker both.
  alignas(kApart) std::atomic<Range> range{};
  Job job{};
  alignas(kApart) std::atomic<int> asleep = 0;
};

}  // namespace

class Pool {
 public:
  /// Never destroyed, so that no exit waits for a worker. The child of a fork has no workers, and starts afresh.
  static Pool& instance() {
    static std::atomic<Pool*> current = nullptr;
    Pool* pool = current.load();
    if (pool != nullptr) return *pool;
    pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
    auto fresh = std::make_unique<Pool>();
    return current.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
  }

  bool try_acquire(int threads) {
    int idle = 0;
    if (team_size_.load(std::memory_order_relaxed) != 0 || !team_size_.compare_exchange_strong(idle, threads)) {
      return false;
    }
    try {
      for (; started_ < threads; ++started_) std::thread(&Pool::serve, this, started_).detach();
    } catch (const std::exception&) {
      team_size_ = started_;  // the system allows no more threads
    }
    return true;
  }

  void release() { team_size_.store(0, std::memory_order_release); }

  void run(const Job& job) {
    const auto threads = static_cast<std::uint16_t>(std::min<std::int64_t>(team_size_, job.tasks));
    const auto units = static_cast<std::uint16_t>(std::min<std::int64_t>(threads * kUnitsPerShare, job.tasks));
    const auto start_of = [=](int thread) { return static_cast<std::uint16_t>(thread * units / threads); };
    unfinished_.store(units, std::memory_order_relaxed);
    for (int thread = 0; thread < threads; ++thread) {
      seats_[thread].job = job;
      seats_[thread].range.store({start_of(thread), start_of(thread + 1), units, threads}, std::memory_order_release);
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);  // a worker sees its share, or is seen to be asleep
    for (int thread = 1; thread < threads; ++thread) {
      std::atomic<int>& asleep = seats_[thread].asleep;
      if (asleep.load(std::memory_order_relaxed) != 0 && asleep.exchange(0) != 0) asleep.notify_one();
    }
    work(0);
    spin_until([this] { return unfinished_.load(std::memory_order_acquire) == 0; }, [](auto) { return false; });
  }

 private:
  /// Runs the share of `thread`, and then what is left of the others.
  void work(int thread) {
    const int threads = seats_[thread].range.load(std::memory_order_relaxed).job_threads;
    for (int step = 0; step < threads; ++step) drain(seats_[(thread + step) % threads], thread);
  }

  void drain(Seat& seat, int thread) {
    const bool own = &seat == &seats_[thread];
    int done = 0;
    Range range = seat.range.load(std::memory_order_relaxed);
    while (!range.empty() && thread < range.job_threads) {
      const int count = (range.back - range.front + 1) / 2;
      const int first = own ? range.front : range.back - count;
      Range rest = range;
      own ? rest.front += count : rest.back -= count;
      if (!seat.range.compare_exchange_weak(range, rest, std::memory_order_acquire, std::memory_order_relaxed))
        continue;
      const Job& job = seat.job;
      if (done == 0) begin(job, thread);
      job.kernel(job.call, job.arguments, first * job.tasks / range.job_units,
                 (first + count) * job.tasks / range.job_units, job.scratch[thread]);
      done += count;
      range = rest;
    }
    if (done != 0) unfinished_.fetch_sub(done, std::memory_order_release);
  }

  [[noreturn]] void serve(int thread) {
    pthread_setname_np(pthread_self(), "kiln-worker");
    const ScopedFloatMode mode;
    Seat& seat = seats_[thread];
    const auto has_work = [&] { return !seat.range.load().empty(); };
    const auto idle_too_long = [&](auto waited) {
      return waited > (thread < team_size_.load(std::memory_order_relaxed) ? kSpinDuringCall : kSpinAfterCall);
    };
    while (true) {
      if (spin_until(has_work, idle_too_long)) {
        work(thread);
        continue;
      }
      seat.asleep = 1;
      if (!has_work()) seat.asleep.wait(1);
      seat.asleep = 0;
    }
  }

  alignas(kApart) std::atomic<int> team_size_ = 0;  // 0 while nobody has the pool
  int started_ = 1;                                 // seats that have a thread; the first is the caller's
  alignas(kApart) std::atomic<int> unfinished_ = 0;
  std::array<Seat, kMaxThreads> seats_;
};

Team::~Team() {
  if (pool_ != nullptr) pool_->release();
}

void Team::run(const Job& job) {
  const bool shared = threads_ > 1 && job.tasks > 1;
  if (shared && pool_ == nullptr) {
    Pool& pool = Pool::instance();
    if (pool.try_acquire(threads_)) pool_ = &pool;
  }
  if (shared && pool_ != nullptr) {
    pool_->run(job);
  } else {
    begin(job, 0);
    job.kernel(job.call, job.arguments, 0, job.tasks, job.scratch[0]);
  }
}

}  // namespace kiln::runtime
