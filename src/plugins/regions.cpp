#include "plugins/regions.h"

#include <bit>
#include <ranges>
#include <span>

#include "plugins/registry.h"
#include "support/dtype.h"
#include "support/error.h"

namespace kiln::plugins {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) {
    if (!part.empty()) parts.emplace_back(part.begin(), part.end());
  }
  return parts;
}

Region::Region(std::string_view text, const std::int64_t* words, void* const* buffers) {
  const std::vector<std::string> lines = split(text, '\n');
  backend_ = &find_backend(lines.at(0));
  for (const std::string& pattern : std::span(lines).subspan(1)) {
    std::vector<kiln_node>& nodes = nodes_.emplace_back();
    for (const std::string& name : names_.emplace_back(split(pattern, ' '))) {
      std::vector<kiln_view>& operands = views_.emplace_back(*words++);
      for (kiln_view& operand : operands) operand = read_view(words, buffers);
      nodes.push_back({name.c_str(), operands.size(), operands.data(), read_view(words, buffers)});
    }
    matches_.push_back({nodes.size(), nodes.data()});
  }
}

kiln_view Region::read_view(const std::int64_t*& words, void* const* buffers) {
  kiln_view view{static_cast<kiln_dtype>(words[0]), static_cast<std::size_t>(words[1]), words + 6,
                 words + 6 + words[1]};
  if (buffers != nullptr && words[2] >= 0)
    view.data = static_cast<std::byte*>(buffers[words[2]]) + words[3] * size_of(static_cast<DType>(view.dtype));
  if (words[4] != 0) view.value = &constants_.emplace_back(std::bit_cast<double>(words[5]));
  words = view.strides + view.rank;
  return view;
}

void Region::run(void* stream) const {
  if (const char* error = backend_->run(matches_.data(), matches_.size(), stream))
    fail("the back end ", quote(backend_->name), " failed: ", error);
}

}  // namespace kiln::plugins
