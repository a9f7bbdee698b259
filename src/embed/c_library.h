// A model as a static library and a header, for a program that ships no file beside it.
#pragma once

#include <string>

#include "artifact/reader.h"

namespace kiln::embed {

struct LibraryFiles {
  /// For "out/libnet.a", the header is "out/net.h" and the prefix "net". Fails unless that is a C identifier.
  explicit LibraryFiles(const std::string& archive);

  std::string archive;
  std::string header;
  std::string prefix;
};

/// The library has the artifact and a runtime of its own, and every symbol in it starts with the prefix. Neither file
/// is replaced until both are whole.
void write_c_library(const artifact::Artifact& artifact, const LibraryFiles& files);

}  // namespace kiln::embed
