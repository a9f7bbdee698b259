// Protobuf copies every field that it parses, and nearly all of a model is its weights. So it is given an outline of
// the file, in which the elements of each tensor are replaced by their position.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace kiln {

/// A format numbers the kinds of message that lead to its tensors, from 1 up.
struct OutlineRules {
  /// As an `inner`: the elements of a tensor.
  static constexpr int kElements = -1;

  /// A field of the message `outer`.
  struct Nesting {
    int outer;
    int field;
    int inner;
  };

  std::span<const Nesting> nestings;
  /// The uint64 fields that a tensor gets in place of its elements.
  int offset_field;
  int length_field;
  /// What an error calls the file.
  std::string_view subject;
};

/// `bytes` are one message of the kind `root`, of less than 2 GiB.
std::string protobuf_outline(std::span<const std::byte> bytes, int root, const OutlineRules& rules);

}  // namespace kiln
