#include <gtest/gtest.h>

#include "tests/emulator/random_comparison.h"

namespace ptxemu::test {
namespace {

TEST(Shortcuts, ChangeNoBitsAndNoFindings) {
  for (const VectorIsa vectors : {VectorIsa::Baseline, VectorIsa::Avx2, VectorIsa::Avx512}) {
    SCOPED_TRACE(testing::Message() << "vectors " << static_cast<int>(vectors));
    compare_with_careful_steps({.vectors = vectors, .engine = Engine::Interpreter}, 400);
  }
}

}  // namespace
}  // namespace ptxemu::test
