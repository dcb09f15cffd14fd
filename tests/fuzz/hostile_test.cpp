// Inputs that mean harm: those that once broke a reader, a folder for each, and captures that aim at the
// host.
#include <gmock/gmock.h>

#include <cstring>
#include <filesystem>

#include "emulator/record/wire.h"
#include "fuzz/readers/readers.h"
#include "replay/replay.h"
#include "support/files.h"

namespace ptxemu {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Files whose names start with "good" must be accepted, and the rest refused.
TEST(Readers, JudgeEachStoredInput) {
  const std::map<std::string, bool (*)(std::string_view)> readers{
      {"ptx", fuzz::ptx},         {"fatbin", fuzz::fatbin}, {"trace", fuzz::trace},
      {"capture", fuzz::capture}, {"npy", fuzz::npy},       {"suppressions", fuzz::suppressions}};
  unsigned inputs = 0;
  for (const auto& entry : fs::recursive_directory_iterator(TEST_DATA)) {
    if (entry.path().parent_path() == TEST_DATA) continue;
    const auto read = readers.at(entry.path().parent_path().filename());
    EXPECT_EQ(read(*read_file(entry.path(), UINT32_MAX)),
              entry.path().filename().string().starts_with("good"))
        << entry.path();
    ++inputs;
  }
  EXPECT_GT(inputs, 0U);
}

bool was_called = false;
void host_function() { was_called = true; }

class HostileCapture : public testing::Test {
 protected:
  static constexpr uint64_t kSecret = 0x5ec2e75ec2e75ec2;
  static constexpr uint64_t kBuffer = 0x2000'0000'0000;

  HostileCapture() : timeline_(start("timeline")), blobs_(start("blobs")) {
    add(capture::Allocate{.address = kBuffer, .bytes = sizeof secret});
  }

  void add(const capture::Record& record) { ASSERT_TRUE(timeline_.write(trace::encode(record))); }

  // `body` finds the buffer's address in %buffer, and `target` in %target. The launch uses the allocations
  // up to `last`.
  void add_launch(const std::string& body, uint64_t target, capture::Id last = 0) {
    const std::string ptx = R"(.version 8.0 .target sm_90 .address_size 64
      .entry attack(.param .u64 buffer, .param .u64 target) {
        .reg .u64 %buffer, %target, %loot;
        ld.param.u64 %buffer, [buffer]; ld.param.u64 %target, [target];)" +
                            body + "ret; }";
    add(capture::Module{"attack.ptx", capture::Blob{*blobs_.write(ptx)}});
    const std::array arguments{kBuffer, target};
    add(capture::LaunchStart{
        .module = 0,
        .kernel = "attack",
        .arguments = {reinterpret_cast<const char*>(arguments.data()), sizeof arguments}});
    const capture::Blob zeros{*blobs_.write(trace::encode(capture::Image{{capture::Blob::None}}))};
    for (capture::Id id = 0; id <= last; ++id) add(capture::Contents{.allocation = id, .image = zeros});
    add(capture::LaunchEnd{});
  }

  // Gives the fault, and expects that the secret was neither changed nor learnt.
  std::optional<Fault> replay() {
    const auto opened = capture::Capture::open(folder);
    if (!opened) throw std::runtime_error(opened.error().message);
    capture::Replayer replayer(*opened, *capture::options_of(*opened));
    const auto result = replayer.run(opened->launches().front());
    if (!result || !replayer.finish()) throw std::runtime_error("it cannot be replayed");
    uint64_t loot = 0;
    std::memcpy(&loot, replayer.bytes(0).data(), sizeof loot);
    EXPECT_NE(loot, kSecret);
    EXPECT_EQ(secret, kSecret);
    return result->fault;
  }

  uint64_t secret = kSecret;
  const uint64_t host = reinterpret_cast<uint64_t>(&secret);
  const fs::path folder = fuzz::scratch_path(testing::UnitTest::GetInstance()->current_test_info()->name());
  const std::string steal_and_overwrite =
      "ld.u64 %loot, [%target]; st.u64 [%buffer], %loot; st.u64 [%target], 7;";

 private:
  capture::FrameWriter start(const char* name) {
    fs::create_directory(folder);
    return *capture::FrameWriter::start(*capture::FrameWriter::take(folder / name));
  }

  capture::FrameWriter timeline_;
  capture::FrameWriter blobs_;
};

TEST_F(HostileCapture, AKernelCannotFollowAHostPointer) {
  add_launch(steal_and_overwrite, host);
  EXPECT_EQ(replay(), Fault::IllegalAddress);
}

TEST_F(HostileCapture, RegisteredMemoryIsNotTheHosts) {
  add(capture::Allocate{.kind = MemoryKind::Registered, .address = host, .bytes = sizeof secret});
  add_launch(steal_and_overwrite, host, 1);
  EXPECT_EQ(replay(), std::nullopt);
}

TEST_F(HostileCapture, PrintfCannotReadTheHost) {
  static constexpr char kText[] = "the host's text";
  add_launch(R"({ .extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);
                  .param .b64 f, a; .param .b32 r; st.param.b64 [f], %target; st.param.b64 [a], 0;
                  call (r), vprintf, (f, a); })",
             reinterpret_cast<uint64_t>(kText));
  EXPECT_EQ(replay(), Fault::IllegalAddress);
}

TEST_F(HostileCapture, CopiesAndMemsetsLeaveTheHostAlone) {
  add_launch("", 0);
  const capture::PitchedAddress on_host{host};
  const capture::PitchedAddress on_device{kBuffer};
  for (const auto& [to, from] : {std::pair{on_device, on_host}, {on_host, on_device}, {on_host, on_host}})
    add(capture::Transfer{.to = to, .from = from, .row_bytes = sizeof secret, .rows = 1, .slices = 1});
  add(capture::Transfer{.to = on_host, .row_bytes = sizeof secret, .rows = 1, .slices = 1, .value_bytes = 1});
  EXPECT_EQ(replay(), std::nullopt);
}

TEST_F(HostileCapture, AKernelCannotCallHostCode) {
  add_launch("shape: .callprototype _ (); call %target, shape;", reinterpret_cast<uint64_t>(&host_function));
  EXPECT_EQ(replay(), Fault::InvalidPc);
  EXPECT_FALSE(was_called);
}

TEST_F(HostileCapture, RowsOnTopOfEachOtherAreRefused) {
  add(capture::Transfer{
      .to = {kBuffer}, .row_bytes = 1, .rows = UINT32_MAX, .slices = UINT32_MAX, .value_bytes = 1});
  add_launch("", 0);
  EXPECT_THAT([&] { replay(); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("makes no sense")));
}

TEST_F(HostileCapture, LinksAreNotFollowed) {
  const fs::path outside = fuzz::scratch_path("outside");
  fs::create_symlink(outside, folder / "device-0.attachment");
  EXPECT_THAT(capture::FrameWriter::take(folder / "device-0.attachment").error().message, HasSubstr("link"));
  EXPECT_FALSE(fs::exists(outside));

  fs::rename(folder / "blobs", outside);
  fs::create_symlink(outside, folder / "blobs");
  EXPECT_THAT(capture::Capture::open(folder).error().message, HasSubstr("link"));
}

}  // namespace
}  // namespace ptxemu
