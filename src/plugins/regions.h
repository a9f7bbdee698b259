// A region as generated code describes it, and as a back end sees it.
//
// Its text has a line with the back end's name, and one with the pattern of each match. Its words are, for each node of
// those, the number of its operands, and then a view for each and for its result. A view is its type, its rank, the
// number of its buffer or -1, its offset in that, whether it is a constant, the bits of that as a double, its shape and
// its strides.
#pragma once

#include <kiln_plugin.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::plugins {

/// The parts of `text` between separators, but for empty ones.
std::vector<std::string> split(std::string_view text, char separator);

class Region {
 public:
  /// It points into `words`. While compiling there are no `buffers`.
  Region(std::string_view text, const std::int64_t* words, void* const* buffers);

  /// Of a region of one match.
  bool is_accepted() const { return backend_->accepts(matches_.data()) != 0; }
  void run(void* stream) const;

 private:
  kiln_view read_view(const std::int64_t*& words, void* const* buffers);

  const kiln_backend* backend_;
  std::deque<std::vector<std::string>> names_;
  std::deque<double> constants_;
  std::deque<std::vector<kiln_view>> views_;
  std::deque<std::vector<kiln_node>> nodes_;
  std::vector<kiln_match> matches_;
};

}  // namespace kiln::plugins
