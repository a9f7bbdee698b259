// Reading loops out of assembly, of x86-64 or of aarch64.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "support/text.h"

namespace kiln::codegen {

struct InnerLoop {
  std::vector<std::string> lines;

  /// How many instructions start with `mnemonic` and mention `part`.
  int count(const std::string& mnemonic, const std::string& part = "") const {
    return std::ranges::count_if(lines, [&](const std::string& line) {
      return line.starts_with(mnemonic) && line.find(part) != std::string::npos;
    });
  }
  std::string text() const { return join(lines, "\n"); }
};

/// The loops of one block that have an instruction which starts with `mnemonic`. There must be one.
inline std::vector<InnerLoop> loops_with(const std::string& assembly, const std::string& mnemonic) {
  std::vector<InnerLoop> loops;
  std::istringstream text(assembly);
  std::string label = "no label yet";
  InnerLoop block;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with(".LBB")) {
      label = line.substr(0, line.find(':'));
      block = {};
    } else if (line.starts_with("\t") && !line.starts_with("\t.")) {
      block.lines.push_back(line.substr(1));
      if (line.ends_with(label) && block.count(mnemonic) > 0) loops.push_back(block);
    }
  }
  EXPECT_FALSE(loops.empty()) << "no loop of one block has " << mnemonic << ":\n" << assembly;
  return loops;
}

}  // namespace kiln::codegen
