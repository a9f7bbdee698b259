// Loading, saving and running one rank's share of a model.
#pragma once

#include "abi/abi.h"
#include "artifact/reader.h"
#include "runtime/ranks.h"

namespace kiln::runtime {

/// Reads an artifact. Of a sharded one it takes this rank's share, and touches no other. That ends in a round.
artifact::Artifact read_own(const std::string& path);

/// Writes an artifact atomically. That of a sharded model is written by the first rank, in a round in which the others
/// send it their shares.
void save(const artifact::Artifact& artifact, const std::string& path);

/// For a sharded model, fails unless the job is of the size that it was compiled for, and this is its rank.
void expect_own(const artifact::Signature& signature);

/// That every rank runs the same model, on the same inputs, and has taken as many `steps` of its state. Of a part, only
/// the extents that are not split count.
std::vector<Claim> claims_of(const artifact::Signature& signature, std::span<const abi::Tensor> inputs,
                             std::int64_t steps);

/// Fails unless ranks that have the same part of an input were given the same values. What a model writes is left out.
void expect_same_copies(const artifact::Signature& signature, std::span<const abi::Tensor> inputs,
                        routines::Peers& peers);

}  // namespace kiln::runtime
