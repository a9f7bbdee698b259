// What tests of files and errors share.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>

#include "support/error.h"

namespace kiln {

/// A fresh folder, removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() : path_(testing::TempDir() + "kiln-XXXXXX") { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

/// Passes if `action` throws an Error of that kind whose message contains `part`.
inline testing::AssertionResult refused(const std::function<void()>& action, const std::string& part,
                                        Error::Kind kind = Error::Kind::kBadInput) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string(error.what()).find(part) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "another error was thrown: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace kiln
