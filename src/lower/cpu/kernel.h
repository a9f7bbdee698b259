// A kernel: stages under one loop over tasks.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "lower/cpu/feeder.h"
#include "lower/cpu/schedule.h"
#include "lower/work.h"

namespace kiln::lower {

/// Stages that share their groups and rows, so that each task takes some rows through all of them.
struct Part {
  std::vector<Schedule> schedules;
  std::optional<Feeder> feeder;
};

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

/// The tasks are those of each part in turn, so no part may need another.
/// Only a band of rows of each of the buffers `local` exists at a time, in the thread's scratch.
Kernel build_kernel(const KernelContext& context, const std::vector<Part>& parts, const std::set<BufferId>& local);

/// Fills the margin of a pad.
Kernel build_halo_kernel(const KernelContext& context, const Step& step);

}  // namespace kiln::lower
