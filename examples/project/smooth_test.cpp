#include "smooth.h"

#include <gtest/gtest.h>

TEST(Smooth, SpreadsASpike) { EXPECT_EQ(smooth({0, 0, 9, 0, 0}), (std::vector<float>{0, 3, 3, 3, 0})); }

TEST(Smooth, KeepsAConstant) {
  const std::vector<float> flat(1000, 2);
  EXPECT_EQ(smooth(flat), flat);
}
