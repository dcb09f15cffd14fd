#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <random>

#include "emulator/emulator.h"
#include "emulator/record/recorder.h"
#include "emulator/record/trace_file.h"
#include "frontend/parser.h"
#include "replay/query/search.h"
#include "support/bits.h"
#include "support/files.h"

namespace ptxemu {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using trace::Ending;

// A step, flattened: its CTA and warp, PTX line, masks, and every value of every executed lane.
using Flat = std::vector<uint64_t>;

// What the machine said, to compare with what the file says.
struct Witness : ListensAs<InstructionListener> {
  void on_instruction(const InstructionEvent& event) override {
    Flat& flat =
        steps.emplace_back(Flat{event.cta, event.warp, event.call_depth, event.op.info->instruction->line,
                                event.active.bits, event.executed.bits});
    for (const auto values : {event.sources, event.results}) {
      for (const Lanes<uint64_t>& value : values) {
        for (const unsigned lane : event.executed) flat.push_back(value[lane]);
      }
    }
  }
  std::vector<Flat> steps;
};

struct Collector : trace::Visitor {
  bool on_event(const trace::Event& event) override {
    events.push_back(event);
    return true;
  }
  bool on_step(const trace::Visit& visit) override {
    const trace::Step& step = visit.step;
    Flat& flat = steps.emplace_back(Flat{step.cta, step.warp, step.call_depth, step.op->instruction.line,
                                         step.active.bits, step.executed.bits});
    for (const auto* columns : {&step.sources, &step.results}) {
      for (const trace::Column& column : *columns) {
        for (const unsigned lane : step.executed) flat.push_back(column.at(lane));
      }
    }
    if (step.op->instruction.text.starts_with("st.global")) {
      for (const unsigned lane : visit.lanes) stores.push_back(step.address(lane));
    }
    return true;
  }
  Ending ending{};
  std::vector<trace::Event> events;
  std::vector<Flat> steps;
  std::vector<uint64_t> stores;
};

Result<Collector> read(const std::string& path, trace::Filter filter = {}) {
  const auto opened = trace::TraceFile::open(path);
  if (!opened) return opened.error();
  Collector collector;
  collector.ending = (*opened)->ending();
  filter.glue = true;
  if (const auto walked = walk(**opened, filter, collector); !walked) return walked.error();
  return collector;
}

class TraceTest : public testing::Test {
 protected:
  static constexpr uint32_t kThreads = 40;

  ~TraceTest() override { unlink(path.c_str()); }

  void start() {
    ASSERT_TRUE(prepare_trace(options));
    const auto resolve = [](const HostCall&) { return HostStack{{{"main", "host.cu", 7, 3}}}; };
    recorder = *start_trace(options, {"", {}, resolve, [&](const std::string& text) { warnings += text; }});
  }

  void run(unsigned launches, uint32_t blocks, uint32_t turns) {
    Emulator emulator({});
    emulator.add_listener(*recorder);
    emulator.add_listener(witness);
    const auto call = std::make_shared<HostCall>(HostCall{1, "cudaSomething"});
    const auto source = ptx::parse_module("kernels.ptx", *read_file(TEST_DATA "/kernels.ptx", UINT32_MAX));
    ASSERT_TRUE(source) << to_string(source.error());
    const auto module = *emulator.load(*source, "", call);
    const AllocationRef buffer =
        *emulator.memory().allocate({MemoryKind::Device, 8 + blocks * kThreads * 4, call});
    out = raw(buffer->start);

    LaunchConfig config{
        .grid = {blocks}, .block = {kThreads}, .arguments = std::vector<std::byte>(12), .call = call};
    std::memcpy(config.arguments.data(), &out, sizeof out);
    std::memcpy(&config.arguments[sizeof out], &turns, sizeof turns);
    for (; config.number < launches; ++config.number) {
      ASSERT_FALSE(emulator.launch(**module->kernel("churn"), config).fault);
    }
    recorder->finish();
  }

  void record(unsigned launches, uint32_t blocks, uint32_t turns) {
    start();
    run(launches, blocks, turns);
  }

  bool starts_the_run(const std::vector<Flat>& steps) const {
    return steps.size() <= witness.steps.size() &&
           std::equal(steps.begin(), steps.end(), witness.steps.begin());
  }

  const std::string path = testing::TempDir() + "record_test." + std::to_string(getpid());
  trace::TraceOptions options{path};
  std::unique_ptr<trace::Recorder> recorder;
  Witness witness;
  std::string warnings;
  uint64_t out = 0;
};

TEST_F(TraceTest, HoldsEveryValueThatTheMachineSaw) {
  options.limit_bytes = 1 << 20;  // for small chunks
  record(2, 5, 30);
  const Collector found = *read(path);
  EXPECT_EQ(found.ending, Ending::Complete);
  EXPECT_GT((*trace::TraceFile::open(path))->step_chunks().size(), 4U);
  EXPECT_TRUE(found.steps == witness.steps);
  EXPECT_EQ(warnings, "");
}

TEST_F(TraceTest, HoldsAddressesAndHostCalls) {
  record(1, 2, 1);
  Collector found = *read(path);
  std::ranges::sort(found.stores);
  ASSERT_EQ(found.stores.size(), 2 * kThreads);
  for (size_t i = 0; i < found.stores.size(); ++i) EXPECT_EQ(found.stores[i], out + 8 + 4 * i);

  ASSERT_EQ(found.events.size(), 3U);
  EXPECT_EQ(std::get<trace::Allocate>(found.events[0].what).address, out);
  EXPECT_EQ(std::get<trace::Launch>(found.events[1].what).block, Dim3{kThreads});
  EXPECT_EQ(found.events[2].step, witness.steps.size());
  const auto opened = *trace::TraceFile::open(path);
  EXPECT_EQ(opened->own_frame(found.events[0].stack)->line, 7U);
  EXPECT_THAT(opened->files[opened->programs.at(0).module].text, HasSubstr(".entry churn"));
}

TEST_F(TraceTest, NarrowsAlikeWhenWrittenAndWhenRead) {
  trace::Filter filter;
  filter.launches = {1, 1};
  filter.block = Dim3{3, 0, 0};
  options.limit_bytes = 1 << 20;
  record(3, 5, 20);
  std::vector<Flat> expected(witness.steps.begin(), witness.steps.begin() + witness.steps.size() / 3);
  std::erase_if(expected, [](const Flat& step) { return step[0] != 3; });
  ASSERT_FALSE(expected.empty());
  EXPECT_TRUE(read(path, filter)->steps == expected);

  options.selection = static_cast<const trace::Selection&>(filter);
  record(3, 5, 20);
  EXPECT_TRUE(read(path)->steps == expected);
}

TEST_F(TraceTest, SeparatesLaunchesThatShareAChunk) {
  record(700, 1, 1);
  trace::Filter filter;
  filter.launches = {690, 691};
  const size_t each = witness.steps.size() / 700;
  EXPECT_TRUE(read(path, filter)->steps ==
              std::vector(witness.steps.begin(), witness.steps.begin() + 2 * each));
}

TEST_F(TraceTest, ReadsOnlyTheChunksOfABlock) {
  options.limit_bytes = 1 << 20;
  record(1, 8, 30);
  std::string bytes = *read_file(path, UINT32_MAX);
  bytes[(*trace::TraceFile::open(path))->step_chunks().front().offset + 100] ^= 1;
  ASSERT_TRUE(write_file(path, bytes));
  trace::Filter filter;
  filter.block = Dim3{7, 0, 0};
  EXPECT_FALSE(read(path, filter)->steps.empty());
  EXPECT_THAT(read(path).error().message, HasSubstr("is damaged"));
}

TEST_F(TraceTest, StopsAtItsLimit) {
  options.limit_bytes = trace::kLeastLimitBytes;
  record(1, 10, 30);
  const Collector found = *read(path);
  EXPECT_EQ(found.ending, Ending::Limit);
  EXPECT_THAT(read_file(path, UINT32_MAX)->size(),
              testing::AllOf(testing::Le(options.limit_bytes), testing::Gt(options.limit_bytes * 3 / 4)));
  EXPECT_TRUE(starts_the_run(found.steps));
  EXPECT_THAT(warnings, HasSubstr("limit of 64K"));
}

TEST_F(TraceTest, SurvivesAFailedWrite) {
  options.limit_bytes = 1 << 20;
  start();
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit full{100'000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  run(1, 10, 30);
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  const Collector found = *read(path);
  EXPECT_EQ(found.ending, Ending::CutShort);
  EXPECT_FALSE(found.steps.empty());
  EXPECT_TRUE(starts_the_run(found.steps));
  EXPECT_THAT(warnings, HasSubstr("cut short"));
}

TEST_F(TraceTest, OpensWhereverItIsCut) {
  record(2, 1, 1);
  size_t steps = witness.steps.size();
  for (size_t size = read_file(path, UINT32_MAX)->size(); size-- > trace::kFileHeaderBytes;) {
    ASSERT_EQ(truncate(path.c_str(), size), 0);
    const auto found = read(path);
    ASSERT_TRUE(found) << size << ": " << found.error().message;
    ASSERT_EQ(found->ending, Ending::CutShort);
    ASSERT_TRUE(starts_the_run(found->steps));
    ASSERT_THAT(steps - found->steps.size(), testing::AnyOf(0U, witness.steps.size() / 2));
    steps = found->steps.size();
    size -= std::min<size_t>(size % 8, size - trace::kFileHeaderBytes);
  }
  EXPECT_EQ(steps, 0U);
}

// A few bits of a zstd frame make no difference to what it holds.
TEST_F(TraceTest, DamageIsAnErrorOrHarmless) {
  record(1, 1, 1);
  const std::string whole = *read_file(path, UINT32_MAX);
  for (size_t at = 0; at < whole.size(); at += at < 200 || at + 200 > whole.size() ? 1 : 11) {
    std::string bytes = whole;
    bytes[at] ^= 1 << at % 8;
    ASSERT_TRUE(write_file(path, bytes));
    if (const auto found = read(path)) {
      ASSERT_TRUE(found->steps == witness.steps && found->ending == Ending::Complete) << at;
    } else {
      ASSERT_THAT(found.error().message, HasSubstr(at < 8    ? "not a trace"
                                                   : at < 12 ? "version"
                                                             : "is damaged"));
    }
  }
}

// Checksums do not help against a writer's bug.
TEST_F(TraceTest, NonsenseWithGoodChecksumsDoesNotCrash) {
  record(1, 1, 1);
  const trace::ChunkReader original = *trace::ChunkReader::open(path);
  unlink(path.c_str());
  std::mt19937 random(1);
  unsigned errors = 0;
  for (unsigned round = 0; round < 500; ++round) {
    ASSERT_TRUE(trace::reserve_file(path));
    const auto writer = *trace::ChunkWriter::claim(path, UINT64_MAX);
    for (const trace::Chunk& chunk : original.chunks()) {
      std::string contents;
      ASSERT_TRUE(original.read(chunk, contents));
      if (random() % 3 == 0) contents[random() % contents.size()] = static_cast<char>(random());
      trace::ChunkHeader header = static_cast<const trace::ChunkHeader&>(chunk);
      header.bytes = 0;
      ASSERT_TRUE(writer->write(header, {{contents, 1}}));
    }
    errors += read(path) ? 0 : 1;
  }
  EXPECT_GT(errors, 100U);
}

TEST_F(TraceTest, LeavesOtherFilesAlone) {
  ASSERT_TRUE(write_file(path, "int main() {}\n"));
  EXPECT_THAT(prepare_trace(options).error().message, HasSubstr("is not a trace"));
  EXPECT_EQ(*read_file(path, UINT32_MAX), "int main() {}\n");
  unlink(path.c_str());
  start();
  EXPECT_THAT(prepare_trace(options).error().message, HasSubstr("another run"));
}

TEST(Wire, SkipsRecordsAndFieldsOfLaterReleases) {
  // An unknown kind, then a Name with one more field.
  trace::RecordReader records(std::string_view("\x63\x02xy\x02\x04\x02hi\x07"));
  std::array<trace::Definition, 2> definitions;
  for (auto& definition : definitions) records.get(definition);
  EXPECT_TRUE(records.empty() && !records.failed());
  EXPECT_EQ(definitions[0].index(), 0U);
  EXPECT_EQ(std::get<trace::Name>(definitions[1]).text, "hi");
}

bool finds(const std::string& text, ptx::Type type, uint64_t bits) {
  return trace::ValueQuery::parse(text)->pattern_in(type).matches(bits);
}

TEST(Target, ReadsBitsByTheirType) {
  using enum ptx::Type;
  EXPECT_TRUE(finds("nan", F16x2, 0x7e00'3c00));
  EXPECT_FALSE(finds("nan", U32, 0x7fff'ffff));
  EXPECT_TRUE(finds("inf", F32, 0xff80'0000));
  EXPECT_FALSE(finds("+inf", F32, 0xff80'0000));
  EXPECT_TRUE(finds("subnormal", F64, 1));
  EXPECT_FALSE(finds("subnormal", F64, 0));
  EXPECT_TRUE(finds("0.1", F32, 0x3dcc'cccd));
  EXPECT_FALSE(finds("0.1", F32, 0xbdcc'cccd));
  EXPECT_TRUE(finds("-2", Bf16, 0xc000));
  EXPECT_TRUE(finds("-2", S32, 0xffff'fffe));
  EXPECT_FALSE(finds("-2", U32, 0xffff'fffe));
  EXPECT_FALSE(finds("4294967294", S32, 0xffff'fffe));
  EXPECT_TRUE(finds("-128", B8, 0x80));
  EXPECT_TRUE(finds("nan", E4m3x2, 0x007f));
  EXPECT_FALSE(finds("nan", F32, 0x7f80'0000));
  EXPECT_FALSE(finds("1e10", F16, 0x7c00));
  EXPECT_FALSE(finds("1e-60", F32, 0));
  EXPECT_TRUE(finds("0", F32, 0x8000'0000));
  EXPECT_FALSE(finds("-0", F32, 0));
  EXPECT_TRUE(finds("0f3F800000", B32, 0x3f80'0000));
  for (const char* bad : {"", "NaN", "--1", "0x", "1.5f", "1e999"})
    EXPECT_FALSE(trace::ValueQuery::parse(bad)) << bad;
}

TEST(Selection, MatchesAKernelByAnyOfItsNames) {
  std::vector<bool> matched;
  for (const char* text : {"^solver::scale$", "float\\*", "_ZN6solver", "^scale"}) {
    trace::KernelPattern pattern;
    ASSERT_TRUE(trace::parse(text, pattern));
    matched.push_back(pattern("_ZN6solver5scaleEPfi"));
  }
  EXPECT_THAT(matched, ElementsAre(true, true, true, false));
}

}  // namespace
}  // namespace ptxemu
