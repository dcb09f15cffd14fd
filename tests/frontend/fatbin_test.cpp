#include "frontend/fatbin.h"

#include <gmock/gmock.h>

#include <array>

#include "tests/frontend/harness.h"

namespace ptxemu::fatbin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::string compile(const std::string& options) {
  const ptx::Workbench workbench;
  workbench.nvcc("-fatbin -o out.fatbin '" TEST_DATA "/programs/tiny.cu' " + options);
  return workbench.read("out.fatbin");
}

Bytes bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

template <class T>
T value_of(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

// Every truncation is an error, and no changed byte leads outside the fatbin.
void check_damage(const std::string& fatbin) {
  for (size_t at = 0; at < fatbin.size(); ++at) {
    EXPECT_FALSE(list_entries(bytes_of(fatbin).first(at)));
    std::string damaged = fatbin;
    damaged[at] = static_cast<char>(~damaged[at]);
    const auto entries = list_entries(bytes_of(damaged));
    if (!entries) continue;
    for (const Entry& entry : *entries) {
      EXPECT_LE(entry.payload.data() + entry.payload.size(), bytes_of(damaged).data() + damaged.size());
      const auto text = extract(entry);
      EXPECT_TRUE(!text || text->size() <= entry.uncompressed_bytes);
    }
  }
}

void check_compression(const std::string& mode, Compression expected) {
  const std::string fatbin = compile("-arch=compute_90 -code=compute_90 --compress-mode=" + mode);
  EXPECT_EQ(value_of(total_size(bytes_of(fatbin).first(kHeaderBytes))), fatbin.size());
  const Entry entry = value_of(best_ptx(value_of(list_entries(bytes_of(fatbin)))));
  EXPECT_EQ(entry.compression, expected);
  const std::string text = value_of(extract(entry));
  EXPECT_EQ(text.find('\0'), std::string::npos);
  const auto module = ptx::parse_or_throw(text);
  EXPECT_EQ(module->functions.at(0).name, "_Z4tinyPf");
  EXPECT_EQ(entry.version_major, module->version_major);
  EXPECT_EQ(entry.version_minor, module->version_minor);
  check_damage(fatbin);
}

TEST(Fatbin, ExtractsPlainText) { check_compression("none", Compression::None); }
TEST(Fatbin, ExtractsLz4) { check_compression("speed", Compression::Lz4); }
TEST(Fatbin, ExtractsZstd) { check_compression("size", Compression::Zstd); }

TEST(Fatbin, ListsEntriesAndChoosesTheBestPtx) {
  const std::string fatbin = compile(
      "-gencode arch=compute_75,code=compute_75 -gencode arch=compute_90a,code=[compute_90a,sm_90a] "
      "-gencode arch=compute_100f,code=compute_100f -Xfatbin -compress-all -fmad=false -lineinfo");
  const std::vector<Entry> entries = value_of(list_entries(bytes_of(fatbin)));
  std::vector<std::string> names;
  for (const Entry& entry : entries) {
    names.push_back(architecture_name(entry));
    EXPECT_THAT(value_of(extract(entry)), HasSubstr(entry.kind == Kind::Cubin ? "ELF" : ".entry"));
  }
  EXPECT_THAT(names, UnorderedElementsAre("compute_75", "compute_90a", "sm_90a", "compute_100f"));

  const Entry best = value_of(best_ptx(entries));
  EXPECT_EQ(architecture_name(best), "compute_90a");
  EXPECT_THAT(best.identifier, testing::EndsWith("tiny.cu"));
  EXPECT_THAT(best.ptxas_options, HasSubstr("--fmad false"));
}

TEST(Fatbin, PrefersTheHighestTargetThatRuns) {
  const auto best = [](const std::vector<Entry>& entries) {
    return architecture_name(value_of(best_ptx(entries)));
  };
  EXPECT_EQ(best({{Kind::Ptx, 89}, {Kind::Ptx, 75}, {Kind::Ptx, 100}, {Kind::Cubin, 90}}), "compute_89");
  EXPECT_EQ(best({{Kind::Ptx, 90}, {Kind::Ptx, 90, 'a'}}), "compute_90a");
  EXPECT_EQ(best({{Kind::Ptx, 120}, {Kind::Ptx, 100, 'a'}, {Kind::Ptx, 103}, {Kind::Cubin, 90}}),
            "compute_103");
}

TEST(Fatbin, NamesTheFlagThatAddsPtx) {
  const auto best = best_ptx(std::array{Entry{Kind::Cubin, 90}});
  ASSERT_FALSE(best);
  EXPECT_EQ(best.error().message,
            "there is no PTX (found machine code for sm_90); "
            "add -gencode arch=compute_90,code=compute_90 to nvcc's flags");
}

TEST(Fatbin, UnwrapsAndSplits) {
  const std::string fatbin = compile("-arch=compute_90 -code=compute_90");
  const std::string section = fatbin + std::string(8, '\0') + fatbin;
  const std::vector<Bytes> both = value_of(split_section(bytes_of(section)));
  ASSERT_EQ(both.size(), 2);
  EXPECT_EQ(both[1].size(), fatbin.size());
  EXPECT_FALSE(split_section(bytes_of(section).first(section.size() - 1)));

  const auto starts = [](const void* image) {
    std::vector<const void*> found;
    for (const Bytes bytes : value_of(unwrap(image))) found.push_back(bytes.data());
    return found;
  };
  const std::array<const void*, 2> prelinked{both[1].data(), nullptr};
  struct {
    uint32_t magic;
    uint32_t version;
    const void* data;
    const void* more;
  } wrapper{0x466243B1, 1, both[0].data(), prelinked.data()};
  EXPECT_THAT(starts(both[0].data()), ElementsAre(both[0].data()));
  EXPECT_THAT(starts(&wrapper), ElementsAre(both[0].data()));
  wrapper.version = 2;
  EXPECT_THAT(starts(&wrapper), ElementsAre(both[0].data(), both[1].data()));
  wrapper.version = 3;
  EXPECT_FALSE(unwrap(&wrapper));
  EXPECT_FALSE(unwrap(".version 9.0"));
  EXPECT_FALSE(unwrap(nullptr));
}

}  // namespace
}  // namespace ptxemu::fatbin
