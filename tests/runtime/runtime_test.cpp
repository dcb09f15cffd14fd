// The parts of the runtime that need no CUDA program. The API is tested in tests/programs.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstring>
#include <filesystem>
#include <future>

#include "runtime/core/scheduler.h"
#include "runtime/preload/redirect.h"
#include "runtime/run_options.h"
#include "support/elf_file.h"
#include "support/files.h"

namespace ptxemu::runtime {
namespace {

using testing::HasSubstr;

TEST(RunOptions, DefaultLeavesOutLeaks) {
  const RunOptions options = *parse_run_options({});
  EXPECT_TRUE(options.checks.has(FindingKind::Nan));
  EXPECT_FALSE(options.checks.has(FindingKind::Leak));
  EXPECT_TRUE(options.emulator.track_non_finite && options.emulator.track_unwritten);
}

TEST(RunOptions, TrackOnlyWhatIsChecked) {
  const RunOptions options = *parse_run_options_text("--check inf,leak");
  EXPECT_TRUE(options.checks.has(FindingKind::Leak) && options.checks.has(FindingKind::Unsupported));
  EXPECT_TRUE(options.emulator.track_non_finite);
  EXPECT_FALSE(options.emulator.track_unwritten);
}

TEST(RunOptions, SurviveTheEnvironment) {
  const std::string name = R"(it's a "new" \n.json)";
  const RunOptions given =
      *parse_run_options({"--report", name, "--threads=3", "--fill", "nan", "--fusion", "off"});
  const RunOptions passed = *parse_run_options_text(given.text);
  EXPECT_EQ(passed.report.files.at(0), std::filesystem::current_path() / name);
  EXPECT_EQ(passed.emulator.threads, 3);
  EXPECT_EQ(passed.emulator.fill, Fill::Nan);
  EXPECT_EQ(passed.emulator.fusion, Fusion::Off);
}

TEST(RunOptions, SayWhatIsWrong) {
  for (const auto& [text, message] : {std::pair{"--check nan,", "expected some of"},
                                      {"--engine turbo", "interpreter"},
                                      {"--threads -1", "from 1 to"},
                                      {"--error-exitcode 256", "from 0 to 255"},
                                      {"--fill ones", "zero, nan, random"},
                                      {"--thread 1", "--thread"},
                                      {"--check", "--check"},
                                      {"app", "expected an option"}}) {
    const auto options = parse_run_options_text(text);
    ASSERT_FALSE(options) << text;
    EXPECT_THAT(options.error().message, HasSubstr(message));
  }
}

TEST(Scheduler, LegacyAndBlockingStreamsWaitForEachOther) {
  Scheduler scheduler;
  Stream legacy{1, Stream::Kind::Legacy};
  Stream first{2};
  Stream second{3};
  Stream free{4, Stream::Kind::NonBlocking};
  std::promise<void> release;
  std::string order;
  scheduler.submit(first, make_operation(Work::HostFunction, [&] { release.get_future().wait(); }));
  scheduler.submit(legacy, make_operation(Work::Kernel, [&] { order += 'L'; }));
  scheduler.submit(second, make_operation(Work::Brief, [&] { order += 'B'; }));
  scheduler.submit(free, make_operation(Work::Kernel, [&] { order += 'N'; }));
  scheduler.settle();
  EXPECT_EQ(order, "N");
  EXPECT_FALSE(scheduler.are_done(scheduler.outstanding(second)));
  release.set_value();
  scheduler.wait(scheduler.outstanding(legacy));
  EXPECT_EQ(order, "NLB");
}

TEST(Scheduler, RunsIndependentWorkInTheOrderItCame) {
  Scheduler scheduler;
  std::vector<Stream> streams{{1, Stream::Kind::NonBlocking}, {2, Stream::Kind::NonBlocking}, {3}};
  std::vector<int> order;
  for (int i = 0; i < 10000; ++i) {
    scheduler.submit(streams[i % 3],
                     make_operation(i % 7 == 0 ? Work::Kernel : Work::Brief, [&, i] { order.push_back(i); }));
  }
  scheduler.wait(scheduler.outstanding());
  EXPECT_EQ(order.size(), 10000);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(Redirect, LeavesAShortFunctionsNeighbourAlone) {
  auto* page = static_cast<std::byte*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::string return_9("\xB8\x09\0\0\0\xC3", 6);  // mov $9, %eax; ret
  for (const int offset : {0, 6, 12}) std::ranges::copy(return_9, reinterpret_cast<char*>(page + offset));
  const auto target = [](int (*function)()) { return reinterpret_cast<void*>(function); };
  ASSERT_TRUE(redirect({{{page, 6}, target([] { return 1; })}, {{page + 12, 64}, target([] { return 2; })}}));
  const auto call = [&](int offset) { return reinterpret_cast<int (*)()>(page + offset)(); };
  EXPECT_EQ(call(0), 1);
  EXPECT_EQ(call(6), 9);
  EXPECT_EQ(call(12), 2);
  munmap(page, 4096);
}

TEST(ElfFile, ReadsAWholeFileAndSurvivesACutOne) {
  const auto self = ElfFile::open("/proc/self/exe");
  EXPECT_TRUE(
      std::ranges::any_of(self->symbols(), [](const ElfSymbol& symbol) { return symbol.name == "main"; }));

  const std::string bytes = *read_file("/proc/self/exe", UINT64_MAX);
  const std::string path = testing::TempDir() + "cut-" + std::to_string(getpid());
  for (const size_t size : {size_t{0}, size_t{20}, size_t{64}, bytes.size() - 1}) {
    ASSERT_TRUE(write_file(path, bytes.substr(0, size)));
    const auto cut = ElfFile::open(path);
    EXPECT_TRUE(!cut || (cut->symbols().empty() && cut->contents(".text").empty()));
  }
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace ptxemu::runtime
