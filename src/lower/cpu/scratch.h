// The memory through which the stages of a kernel pass their values. Each thread has its own.
#pragma once

#include <map>
#include <set>

#include "lower/cpu/schedule.h"

namespace kiln::lower {

class Scratch {
 public:
  /// With `guard_pages`, each call of the kernel allocates each piece by itself.
  Scratch(loop::Builder& builder, bool guard_pages) : builder_(builder), guard_pages_(guard_pages) {}

  loop::Register take(const Dim& bytes);
  /// The first word is zero unless this thread wrote it in this launch. Nothing may have been taken before.
  loop::Register take_remembered(const Dim& bytes);
  /// Ends the kernel's use of it, and gives the bytes that the runtime is to provide.
  Dim finish();

 private:
  loop::Builder& builder_;
  const bool guard_pages_;
  Dim bytes_;
  std::vector<loop::Register> allocated_;
};

/// The rows of a buffer that one task needs.
struct Band {
  loop::Register address;
  Dim pitch;
};

/// Gives a band of `rows` to each of `local` that the stages write, and makes their offsets count rows of its pitch
/// from the start of the group.
std::map<BufferId, Band> place_bands(std::vector<Schedule>& schedules, const std::set<BufferId>& local, const Dim& rows,
                                     Scratch& scratch);

}  // namespace kiln::lower
