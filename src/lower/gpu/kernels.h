// Launching the steps of a plan on a GPU.
#pragma once

#include "lower/gpu/frame.h"

namespace kiln::lower::gpu {

/// Only a band of rows of each of the buffers `local` exists at a time, in memory of the group's own.
void launch_stages(const Site& site, const std::vector<Stage>& stages, const std::set<BufferId>& local);
/// Fills the margin of a pad.
void launch_halo(const Site& site, const Step& step);

/// Updates of one place are made in their order, by one thread, so the result is the same in every run.
void launch_scatter(const Site& site, const Stage& stage);
void launch_scan(const Site& site, const Stage& stage);

/// Writes `positions`, and gives how many there are.
Register launch_compact(const Site& site, const Node& compact, Register mask, Register positions);
/// The routine `top_k`. Gives the address of its result.
Register launch_top_k(const Site& site, const Node& node, const Addresses& operands);

}  // namespace kiln::lower::gpu
