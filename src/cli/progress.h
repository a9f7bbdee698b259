// A line on the terminal that says how far a job has got.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace kiln::cli {

/// Draws on standard error if that is a terminal, and otherwise does nothing. The line goes with this object.
class ProgressLine {
 public:
  static constexpr std::chrono::years kNever{100};

  /// Nothing is drawn until `delay` has passed.
  explicit ProgressLine(std::chrono::milliseconds delay = {}, std::string_view job = "compiling");
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void update(std::string_view stage, std::int64_t done, std::int64_t total);
  /// Makes way for other text.
  void clear();

 private:
  std::string_view job_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_draw_;
  std::string stage_;  // that is on the screen
};

}  // namespace kiln::cli
