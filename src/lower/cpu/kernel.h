// A kernel: stages under one loop over tasks.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "lower/cpu/schedule.h"
#include "lower/work.h"

namespace kiln::lower {

struct Kernel {
  loop::Routine routine;
  std::vector<Argument> arguments;
  Dim tasks;
  Dim scratch_bytes;
  std::string strategy;
  Origins origins;
  Work work;
};

struct KernelContext {
  const Plan& plan;
  const Target& target;
  WeightTable& weights;
  bool guard_pages;
};

/// Only a band of rows of each of the buffers `local` exists at a time, in the thread's scratch.
Kernel build_kernel(const KernelContext& context, const std::vector<Schedule>& schedules,
                    const std::set<BufferId>& local);

/// Fills the margin of a pad.
Kernel build_halo_kernel(const KernelContext& context, const Step& step);

}  // namespace kiln::lower
