// A compiled model, ready to run.
#pragma once

#include <cstddef>
#include <utility>

#include "abi/abi.h"
#include "artifact/host.h"
#include "artifact/reader.h"
#include "artifact/signature.h"
#include "device/device.h"
#include "runtime/memory.h"

namespace kiln::runtime {

/// An artifact with the code for this machine made executable. It never changes, so any number of threads can run it,
/// each through a Context of its own.
class Model {
 public:
  explicit Model(artifact::Artifact artifact);

  const artifact::Artifact& artifact() const { return artifact_; }
  /// As a caller sees it. The artifact's has the state's ports too.
  const artifact::Signature& signature() const { return signature_; }
  const artifact::Variant& variant() const { return variant_; }
  abi::Entry entry() const { return reinterpret_cast<abi::Entry>(code_.get() + variant_.code.entry_offset); }
  /// Null unless it runs on a GPU, where the weights then are.
  const device::Program* gpu_program() const { return gpu_program_.get(); }
  const std::byte* weights() const { return gpu_program_ ? gpu_weights_.get() : variant_.weights.data(); }

 private:
  artifact::Artifact artifact_;
  artifact::Signature signature_;
  const artifact::Variant& variant_;
  Buffer code_;
  std::unique_ptr<device::Program> gpu_program_;
  Buffer gpu_weights_;
};

}  // namespace kiln::runtime
