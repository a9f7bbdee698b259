// How much a kernel has to do, however it goes about it.
#pragma once

#include <set>

#include "lower/formula.h"

namespace kiln::lower {

struct Work {
  /// A multiply-add counts as two, and any other function as one.
  Dim operations;
  /// Each element that is read or written counts once.
  Dim weight_bytes;
  Dim other_bytes;

  /// The buffers `local` never leave the kernel, and do not count.
  void add(const Plan& plan, const Formula& formula, const std::set<BufferId>& local);
};

}  // namespace kiln::lower
