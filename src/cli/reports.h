// What the commands print.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "abi/abi.h"
#include "artifact/contents.h"

namespace kiln::cli {

/// What `kiln inspect` finds.
struct Inspection {
  struct Variant {
    artifact::Code code;
    std::int64_t weight_bytes;
  };
  artifact::Signature signature;
  std::vector<Variant> variants;
};

/// What `kiln bench` finds.
struct Measurement {
  std::string target;
  int threads;
  bool random_inputs;
  std::int64_t runs;
  double minimum_ms, median_ms, p90_ms;
  std::map<std::string, std::vector<std::int64_t>> input_shapes;
};

std::string to_text(const Inspection& inspection);
std::string to_text(const Measurement& measurement);
/// One line, with the first few elements.
std::string to_text(const std::string& name, const abi::Tensor& output);

std::string to_json(const Inspection& inspection);
std::string to_json(const Measurement& measurement);

}  // namespace kiln::cli
