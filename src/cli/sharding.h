// What --shard and `kiln plan` do.
#pragma once

#include "cli/arguments.h"
#include "shard/report.h"
#include "target/target.h"

namespace kiln::cli {

/// The plan for a source model, on --devices or else on the ranks of this job. It is the same on each of those.
shard::Plan plan_source(const Arguments& arguments, const Target& target, int threads);

/// Writes the artifact of a sharded model. Each rank of a job compiles its own share, and a lone process all of them.
void compile_shares(const Arguments& arguments);

/// With the speeds of this machine in place of the device's in `speeds`, if that is the host.
shard::Report predict(const shard::Plan& plan, shard::Speeds speeds, const std::string& target, int threads);
shard::Report plan_model(const Arguments& arguments);

}  // namespace kiln::cli
