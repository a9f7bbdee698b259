#include "ir/shared.h"

#include <gtest/gtest.h>

#include <vector>

namespace kiln {
namespace {

using Numbers = std::vector<int>;

TEST(Shared, ACopyIsTheSameElementsUntilItIsEdited) {
  const Shared<Numbers> original{1, 2};
  Shared<Numbers> copy = original;
  EXPECT_EQ(&*copy, &*original);
  copy.edit().push_back(3);
  EXPECT_EQ(*original, Numbers({1, 2}));
  EXPECT_EQ(*copy, Numbers({1, 2, 3}));
}

TEST(Shared, TheOnlyOwnerEditsInPlace) {
  Shared<Numbers> numbers{1};
  const Numbers* before = &*numbers;
  EXPECT_EQ(&numbers.edit(), before);
}

TEST(Shared, EditingAnEmptyOneLeavesTheOthersEmpty) {
  Shared<Numbers> edited;
  edited.edit().push_back(1);
  EXPECT_TRUE(Shared<Numbers>().empty());
}

}  // namespace
}  // namespace kiln
