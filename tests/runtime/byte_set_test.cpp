#include "runtime/core/order/byte_set.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace ptxemu::runtime {
namespace {

using Model = std::bitset<kMarkedPageBytes>;

Model model_of(const ByteSet& set) {
  Model model;
  set.for_each_run([&](uint64_t first, uint64_t count) {
    while (count-- != 0) model.set(first + count);
  });
  return model;
}

// Half of them have whole words only.
Model fill(ByteSet& set, std::mt19937& random) {
  const uint64_t unit = random() % 2 == 0 ? 4 : 1;
  Model model;
  for (unsigned runs = random() % 4; runs != 0; --runs) {
    const uint64_t first = random() % kMarkedPageBytes / unit * unit;
    const uint64_t count = random() % (kMarkedPageBytes - first + 1) / unit * unit;
    set.add(first, count);
    for (uint64_t i = 0; i < count; ++i) model.set(first + i);
  }
  return model;
}

TEST(ByteSet, AgreesWithABitset) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    ByteSet a;
    ByteSet b;
    ByteSet c;
    const Model in_a = fill(a, random);
    const Model in_b = fill(b, random);
    const Model in_c = fill(c, random);
    uint64_t shared = 0;
    while (shared < kMarkedPageBytes && !(in_a[shared] && in_b[shared])) ++shared;
    EXPECT_EQ(a.first_shared_with(b).value_or(kMarkedPageBytes), shared);
    a.add(b);
    EXPECT_EQ(model_of(a), in_a | in_b);
    EXPECT_EQ(a.remove(c), ((in_a | in_b) & ~in_c).any());
    EXPECT_EQ(model_of(a), (in_a | in_b) & ~in_c);
  }
}

}  // namespace
}  // namespace ptxemu::runtime
