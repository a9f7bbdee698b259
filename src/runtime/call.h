// One call of a model's entry point, and the services that its code gets.
#pragma once

#include <span>
#include <vector>

#include "abi/abi.h"
#include "routines/peers.h"
#include "runtime/model.h"
#include "runtime/offload.h"
#include "runtime/output.h"
#include "runtime/state.h"
#include "runtime/trace.h"
#include "runtime/workspace.h"

namespace kiln::runtime {

/// What a call has besides its model and its inputs. Any of the last three may be null.
struct Resources {
  Workspace& workspace;
  State& state;
  Trace* trace;
  routines::Peers* peers;
  Offload* gpu;
};

/// Runs `model` on all its inputs, which have been checked. Throws the first failure that the code or a service
/// reported.
std::vector<Output> call(const Model& model, std::span<const abi::Tensor> inputs, const Resources& resources);

}  // namespace kiln::runtime
