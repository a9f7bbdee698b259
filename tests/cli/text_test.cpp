#include <gmock/gmock.h>

#include "cli/reports.h"

namespace kiln::cli {
namespace {

using testing::HasSubstr;

TEST(Text, SaysWhyASearchEndedEarly) {
  Tuning tuning{.budget_seconds = 10};
  EXPECT_THAT(to_text(tuning), HasSubstr("; a larger budget would try more\n"));
  tuning.findings.missing_seconds = 2;
  EXPECT_THAT(to_text(tuning), HasSubstr("needs a budget of about 15 s\n"));
  tuning.interrupted = true;
  EXPECT_THAT(to_text(tuning), HasSubstr("; the search was interrupted\n"));
}

}  // namespace
}  // namespace kiln::cli
