// What --shard and `kiln plan` do.
#pragma once

#include "cli/arguments.h"
#include "shard/report.h"
#include "target/target.h"

namespace kiln::cli {

/// A plan for --devices involves no other process, and loads no MPI.
bool is_for_this_job(const Arguments& arguments);

struct Planned {
  shard::Plan plan;
  shard::Speeds speeds;
};

/// For a source model, on --devices or else on the ranks of this job. It is the same on each of those.
Planned plan_source(const Arguments& arguments, const Target& target);

/// Writes the artifact of a sharded model. Each rank of a job compiles its own share, and a lone process all of them.
void compile_shares(const Arguments& arguments);

/// With the speeds of this machine in place of the device's in `speeds`, if that is the host.
shard::Report predict(const shard::Plan& plan, shard::Speeds speeds, const std::string& target, int threads);
shard::Report plan_model(const Arguments& arguments);

}  // namespace kiln::cli
