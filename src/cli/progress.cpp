#include "cli/progress.h"

#include <unistd.h>

#include <cstdio>

#include "support/text.h"

namespace kiln::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval{50};

void draw(const std::string& text) { std::fprintf(stderr, "\r%s\x1b[K", text.c_str()); }

}  // namespace

ProgressLine::ProgressLine(std::chrono::milliseconds delay, std::string_view job)
    : job_(job), on_terminal_(isatty(STDERR_FILENO) != 0), next_draw_(std::chrono::steady_clock::now() + delay) {}

ProgressLine::~ProgressLine() { clear(); }

void ProgressLine::clear() {
  if (!stage_.empty()) draw("");
  stage_.clear();
}

void ProgressLine::update(std::string_view stage, std::int64_t done, std::int64_t total) {
  const auto now = std::chrono::steady_clock::now();
  const bool stale = !stage_.empty() && stage != stage_;
  if (!on_terminal_ || (now < next_draw_ && !stale)) return;
  stage_ = stage;
  next_draw_ = now + kRedrawInterval;
  draw(cat(job_, ": ", stage, total > 1 ? cat(" ", done, "/", total) : ""));
}

}  // namespace kiln::cli
