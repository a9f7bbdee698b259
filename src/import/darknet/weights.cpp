#include "import/darknet/weights.h"

namespace kiln::darknet {

Weights::Weights(const std::shared_ptr<const MappedFile>& file, const std::string& path) try : name_(quote(path)) {
  if (!file) return;
  ByteCursor& cursor = cursor_.emplace(file);
  const auto major = cursor.number<std::uint32_t>();
  const auto minor = cursor.number<std::uint32_t>();
  are_transposed_ = major > 1000 || minor > 1000;
  // The revision, and how many images it has seen.
  cursor.take(4 + (!are_transposed_ && 10 * major + minor >= 2 ? 8 : 4));
} catch (const Error& error) {
  throw error.within(cat("cannot read ", quote(path)));
}

Tensor Weights::take(const std::string& section, const std::string& role, std::int64_t count) {
  if (const auto known = taken_.find({section, role}); known != taken_.end()) return known->second;
  if (!cursor_)
    fail("its weights are missing\n  put the .weights file beside the model, or pass it with weights= or --weights");
  const std::int64_t left = cursor_->bytes_left() / 4;
  if (count > left)
    fail("the weights in ", name_, " are too short: it needs ", count, " numbers for its ", role, ", and ", left,
         " are left");
  last_section_ = section;
  return taken_.emplace(std::pair(section, role), cursor_->tensor(DType::kFloat32, {count})).first->second;
}

void Weights::finish() const {
  if (cursor_ && cursor_->bytes_left() > 0)
    fail("the weights in ", name_, " are too long: ", cursor_->bytes_left(), " bytes are left after those of section ",
         quote(last_section_));
}

}  // namespace kiln::darknet
