// From a plan to what one rank runs.
#pragma once

#include "driver/driver.h"
#include "shard/plan.h"

namespace kiln {

/// Round figures for a device of `threads` cores, with a link as fast as shared memory or a good network. Plans are
/// chosen with these, and not with a measurement of the device, so that they do not depend on what else it is doing.
shard::Speeds nominal_speeds(const Target& target, int threads);

/// It produces only the slices of weights that `rank` reads.
artifact::Contents compile_share(const shard::Plan& plan, std::int64_t rank, const CompileOptions& options);

}  // namespace kiln
