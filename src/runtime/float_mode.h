// The floating-point mode that generated code runs in.
#pragma once

#include <cstdint>

namespace kiln::runtime {

/// While this lives, its thread flushes denormals, rounds to nearest and never traps, whatever mode it was in. So a
/// result does not depend on which thread ran what.
class ScopedFloatMode {
 public:
  ScopedFloatMode() : saved_(get()) { set(kMode); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;
  ~ScopedFloatMode() { set(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kMode = 0x9fc0;  // MXCSR: flush to zero, all exceptions masked, denormals are zero
  static std::uint64_t get() { return __builtin_ia32_stmxcsr(); }
  static void set(std::uint64_t mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kMode = 1 << 24;  // FPCR: flush to zero
  static std::uint64_t get() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

  std::uint64_t saved_;
};

}  // namespace kiln::runtime
