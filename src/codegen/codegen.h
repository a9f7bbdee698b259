// From the loop IR to machine code.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "loop/program.h"
#include "target/target.h"

namespace kiln::codegen {

/// Position-independent code and its constants, with no relocations left.
struct Image {
  std::vector<std::byte> bytes;
  std::int64_t entry_offset;
};

/// Either may be empty.
struct Observer {
  /// Told how many routines are done. It may throw to cancel.
  std::function<void(std::int64_t done, std::int64_t total)> progress;
  /// Given the LLVM IR ("ll") and the assembly ("s"). Asking for them takes time.
  std::function<void(std::string_view extension, const std::string& text)> dump;
};

/// The same program gives the same bytes. Several threads may call it at once.
Image generate(const loop::Program& program, const Target& target, const Observer& observer = {});

}  // namespace kiln::codegen
