#include "tools/gpu/diff/elements.h"

#include <gtest/gtest.h>

#include "emulator/common/address_map.h"
#include "frontend/mangled_names.h"

namespace ptxemu::gpu {
namespace {

using ptx::Type;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

TEST(Distance, CountsTheValuesBetween) {
  EXPECT_EQ(distance_between(Type::F32, 0x3F7FFFFF, 0x3F800001), 2U);
  EXPECT_EQ(distance_between(Type::F32, 0x80000001, 0x00000002), 3U);
  EXPECT_EQ(distance_between(Type::F32, 0x80000000, 0), 0U);
  EXPECT_EQ(distance_between(Type::F16, 0x7BFF, 0x7C00), 1U);
  EXPECT_EQ(distance_between(Type::Bf16, 0x7FC0, 0xFFFF), 0U);
  EXPECT_EQ(distance_between(Type::F64, 0x7FF8000000000000, 0x7FF0000000000000), kInfiniteDistance);
  EXPECT_EQ(distance_between(Type::S16, 0xFFFF, 1), 2U);
  EXPECT_EQ(distance_between(Type::U16, 0xFFFF, 1), 0xFFFEU);
}

TEST(Elements, OnlyAToleranceForgivesAnyBit) {
  const std::string ours = bytes_of<uint32_t>({0, 0x7FC00000, 0x3F800000, 0x3F800000});
  const std::string theirs = bytes_of<uint32_t>({0x80000000, 0x7FFFFFFF, 0x3F800002, 0x7FFFFFFF});
  EXPECT_EQ(compare_elements(Type::F32, ours, theirs, {}).differing, 4U);
  EXPECT_EQ(compare_elements(Type::F32, ours, theirs, 0).differing, 2U);
  EXPECT_EQ(compare_elements(Type::F32, ours, theirs, UINT64_MAX).differing, 1U);
  EXPECT_EQ(compare_elements(Type::U32, ours, theirs, UINT64_MAX).differing, 4U);
}

TEST(Elements, MapsWhereErrorsLie) {
  std::vector<uint16_t> values(10000, 0x3C00);
  const std::string ours = bytes_of(values);
  values[0] += 1, values[2] += 4, values[9999] -= 2;
  const BufferDiff diff = compare_elements(Type::F16, ours, bytes_of(values), {});
  EXPECT_EQ(diff.worst->index, 2U);
  ASSERT_EQ(diff.map.elements_per_cell, 3U);
  EXPECT_EQ(diff.map.cells.front().differing, 2U);
  EXPECT_EQ(diff.map.cells.front().worst_distance, 4U);
  EXPECT_EQ(diff.map.cells.back().worst_distance, 2U);
}

TEST(Elements, ComparesALastElementThatIsNotWhole) {
  EXPECT_EQ(compare_elements(Type::B32, "abcde", "abcdf", {}).first.at(0).index, 1U);
}

TEST(Elements, PointersToSharedMemoryNeverDiffer) {
  const std::string ours = bytes_of<uint64_t>({kSharedBase + 16, kGlobalBase});
  EXPECT_EQ(compare_elements(Type::U64, ours, bytes_of<uint64_t>({1, 1}), {}).differing, 1U);
}

TEST(Pointee, ComesFromTheSignature) {
  const std::string kernel = "_Z1kIfEvPKT_P7__half2St4pairIiiEPPfP6float4Py";
  const std::vector expected{Type::F32, Type::F16, Type::None, Type::None, Type::F32, Type::U64, Type::None};
  for (size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(ptx::pointee_of(kernel, i), expected[i]) << i;
  EXPECT_EQ(ptx::pointee_of("extern_c_kernel", 0), Type::None);
}

}  // namespace
}  // namespace ptxemu::gpu
