// The two kinds of failure: what a user can cause, and a bug in Kiln.
#pragma once

#include <stdexcept>
#include <string>

#include "support/text.h"

namespace kiln {

/// A failure that a user can cause. The message says where, what was expected and what was found.
class Error : public std::runtime_error {
 public:
  enum class Kind { kBadInput, kUnsupported };

  Error(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

  /// The same error, with where it happened in front.
  Error within(const std::string& place) const { return {kind_, place + ": " + what()}; }

 private:
  Kind kind_;
};

/// A broken invariant: a bug in Kiln.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// Refuses input that is wrong.
template <typename... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error(Error::Kind::kBadInput, cat(parts...));
}

/// Refuses input that is valid, but that Kiln cannot handle.
template <typename... Parts>
[[noreturn]] void unsupported(const Parts&... parts) {
  throw Error(Error::Kind::kUnsupported, cat(parts...));
}

template <typename... Parts>
[[noreturn]] void bug(const Parts&... parts) {
  throw InternalError(cat(parts...));
}

}  // namespace kiln
