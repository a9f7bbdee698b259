// A compiled model, ready to run.
#pragma once

#include <cstddef>
#include <utility>

#include "abi/abi.h"
#include "artifact/host.h"
#include "artifact/reader.h"
#include "artifact/signature.h"
#include "runtime/memory.h"

namespace kiln::runtime {

/// An artifact with the code for this machine made executable. It never changes, so any number of threads can run it,
/// each through a Context of its own.
class Model {
 public:
  explicit Model(artifact::Artifact artifact)
      : artifact_(std::move(artifact)),
        signature_(without_state(artifact_.signature)),
        variant_(variant_for_host(artifact_)),
        code_(map_code(variant_.code.image)) {}

  const artifact::Artifact& artifact() const { return artifact_; }
  /// As a caller sees it. The artifact's has the state's ports too.
  const artifact::Signature& signature() const { return signature_; }
  const artifact::Variant& variant() const { return variant_; }
  abi::Entry entry() const { return reinterpret_cast<abi::Entry>(code_.get() + variant_.code.entry_offset); }

 private:
  artifact::Artifact artifact_;
  artifact::Signature signature_;
  const artifact::Variant& variant_;
  Buffer code_;
};

}  // namespace kiln::runtime
