#include <gtest/gtest.h>

#include "tests/emulator/random_comparison.h"

namespace ptxemu::test {
namespace {

TEST(RandomKernels, GiveTheSameBitsAndFindingsOnBothEngines) {
  compare_with_careful_steps({.engine = Engine::Jit}, 60);
}

}  // namespace
}  // namespace ptxemu::test
