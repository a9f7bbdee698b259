#include "lower/failure.h"

#include <algorithm>

#include "abi/abi.h"

namespace kiln::lower {

void emit_failure(loop::Builder& builder, const Origins& origins, std::string message,
                  const std::vector<loop::Register>& values) {
  // The runtime takes a value for each placeholder, so the text may bring none of its own.
  std::ranges::replace(message, abi::kPlaceholder, '?');
  const std::string text =
      ops::Message(message, Shape(values.size())).format([](const Dim&) { return std::string(1, abi::kPlaceholder); });
  builder.call(loop::Service::kFail, {builder.text(ops::error_prefix(origins) + text), builder.words(values)});
}

}  // namespace kiln::lower
