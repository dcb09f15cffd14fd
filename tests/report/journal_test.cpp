#include "report/journal.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "report/host_symbolizer.h"
#include "support/files.h"

namespace ptxemu {
namespace {

Finding finding(const char* message, uint64_t cause = 0) { return {.message = message, .cause = cause}; }

[[gnu::noinline]] HostCallRef call_from_here() {
  const auto address = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  return std::make_shared<HostCall>(HostCall{5, "cudaMalloc", {address}});
}

class JournalTest : public testing::Test {
 public:
  RunResults results() const { return journal.read()->joined(); }
  std::vector<Finding> findings() const { return results().findings; }

  const Journal journal = *Journal::create();
};

TEST_F(JournalTest, CarriesAFindingWhole) {
  Finding sent = finding("wrong");
  sent.location = {{{"f", "a.cu", 3, 4}}, PtxPlace{"a.ptx", 9, "ret;"}};
  sent.thread = ThreadName{"k", 2, {1, 2, 3}, {4, 5, 6}, 7};
  sent.operands = {{"%r1", "u32", 7, "7"}};
  journal.add(EntryId{1}, sent);
  journal.add_count(EntryId{1}, 4);
  journal.add_related(EntryId{1}, {"skipped", "later"});

  const Finding got = findings().at(0);
  EXPECT_EQ(got.location.stack, sent.location.stack);
  EXPECT_EQ(got.location.ptx->instruction, "ret;");
  EXPECT_EQ(got.thread->thread, (Dim3{4, 5, 6}));
  EXPECT_EQ(got.thread->child, 7);
  EXPECT_EQ(got.operands.at(0).bits, 7);
  EXPECT_EQ(got.count, 5);
  EXPECT_EQ(got.related.at(0).message, "later");
}

TEST_F(JournalTest, ResolvesHostCalls) {
  const auto [call, line] = std::pair(call_from_here(), __LINE__);
  journal.add(EntryId{1}, {.location = {.call = call}});
  const SourceFrame frame = findings().at(0).location.stack.at(0);
  EXPECT_NE(frame.function.find("ResolvesHostCalls"), std::string::npos);
  EXPECT_EQ(frame.line, HostSymbolizer::can_read_lines() ? line : 0);
}

TEST_F(JournalTest, SortsByCause) {
  journal.add(EntryId{1}, finding("late", 9));
  journal.add(EntryId{2}, finding("early", 2));
  EXPECT_EQ(findings().at(0).message, "early");
}

TEST_F(JournalTest, FoldsAConsequenceOnlyWhileItsCauseStands) {
  for (const bool withdrawn : {false, true}) {
    journal.add(EntryId{1}, finding("cause"));
    journal.add(EntryId{2}, finding("effect"), EntryId{1});
    if (withdrawn) journal.add_count(EntryId{1}, -1);
    const std::vector<Finding> got = findings();
    ASSERT_EQ(got.size(), 1);
    EXPECT_EQ(withdrawn ? got[0].message : got[0].related.at(0).message, "effect");
  }
}

TEST_F(JournalTest, KeepsProcessesApart) {
  journal.add(EntryId{1}, finding("parent", 9));
  const pid_t child = fork();
  if (child == 0) _exit(Journal::at(journal.path())->add(EntryId{1}, finding("child", 1)) ? 0 : 1);
  waitpid(child, nullptr, 0);
  const std::vector<Finding> got = findings();
  ASSERT_EQ(got.size(), 2);
  EXPECT_EQ(got[1].message, "child");
}

TEST_F(JournalTest, DropsARecordThatWasCutShort) {
  journal.add(EntryId{1}, finding("whole"));
  journal.add(EntryId{2}, finding("cut"));
  const std::string bytes = *read_file(journal.path(), UINT64_MAX);
  ASSERT_TRUE(write_file(journal.path(), bytes.substr(0, bytes.size() - 3)));
  EXPECT_EQ(findings().size(), 1);
}

TEST_F(JournalTest, KeepsTheLaunchesAndNotesOfAProcessThatIsKilled) {
  journal.add_summary({.notes = {"said by both"}});
  journal.add_counter(Counted::Launches)->add_one();
  const pid_t child = fork();
  if (child == 0) {
    journal.add_summary({.notes = {"said by both"}});
    Counter counter = *journal.add_counter(Counted::Launches);
    for (int i = 0; i < 1000; ++i) counter.add_one();
    raise(SIGKILL);
  }
  waitpid(child, nullptr, 0);
  EXPECT_EQ(results().summary.launches, 1001);
  EXPECT_EQ(results().summary.notes, std::set<std::string>{"said by both"});
}

TEST(Journal, IsNeverAnotherFile) { EXPECT_FALSE(Journal::at("/proc/self/fd/2")); }

}  // namespace
}  // namespace ptxemu
