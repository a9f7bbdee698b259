// A use of a plug-in's operator.
#pragma once

#include <kiln_plugin.h>

#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "abi/abi.h"

namespace kiln::plugins {

using AttributeValue = std::variant<std::vector<std::int64_t>, std::vector<double>, std::string>;

struct Use {
  std::string name;
  std::vector<std::pair<std::string, AttributeValue>> attributes;

  /// Artifacts hold these. A list is its length and a word for each item, and text is a list of bytes. The name comes
  /// first, and then each attribute's name, the position of its kind in `AttributeValue`, and its list.
  std::vector<std::int64_t> words() const;
  static Use from_words(std::span<const std::int64_t> words);

  /// Each fails with the operator's message, or if no plug-in has it.
  std::vector<kiln_type> infer(std::span<const abi::Tensor> inputs) const;
  void run(std::span<const abi::Tensor> inputs, std::span<const kiln_type> types, void* const* outputs) const;
};

}  // namespace kiln::plugins
