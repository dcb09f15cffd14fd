#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>
#include <thread>

#include "api/ptxemu/ptxemu.h"
#include "emulator/checks/kinds.h"

namespace ptxemu::api {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

// %written and %unwritten point to 256 bytes each, and %freed did.
std::string kernel_with(const std::string& body) {
  return R"(.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d) {
  .reg .u64 %written, %unwritten, %freed, %host;
  .reg .b32 %r;
  ld.param.u64 %written, [a];
  ld.param.u64 %unwritten, [b];
  ld.param.u64 %freed, [c];
  ld.param.u64 %host, [d];
)" + body +
         "\n}\n";
}

std::set<std::string> kinds_found(const std::string& options, const std::string& body, bool leaks = false) {
  Device device(options);
  device.load("k.ptx", kernel_with(body));
  const std::vector<char> zeros(256);
  const Pointer written = device.allocate(zeros.size());
  const Pointer unwritten = device.allocate(zeros.size());
  const Pointer freed = device.allocate(zeros.size());
  device.upload(written, zeros.data(), zeros.size());
  device.free(freed);
  const Outcome launched = device.launch(
      "k", {.block = {64}}, {written, unwritten, freed, reinterpret_cast<uint64_t>(zeros.data())});
  device.free(written);
  if (!leaks) device.free(unwritten);
  std::set<std::string> kinds;
  for (const Outcome& outcome : {launched, device.finish()}) {
    for (const Finding& finding : outcome.findings) kinds.insert(finding.kind);
  }
  return kinds;
}

TEST(Library, CheckAllMeansEveryKindInTheRegistry) {
  const std::map<std::string_view, std::string> bugs{
      {"nan", "ld.global.b32 %r, [%written]; div.rn.f32 %r, %r, %r; st.global.b32 [%unwritten], %r;"},
      {"inf", "ld.global.b32 %r, [%written]; rcp.rn.f32 %r, %r; st.global.b32 [%unwritten], %r;"},
      {"uninitialized", "ld.global.b32 %r, [%unwritten]; add.u32 %r, %r, 1; st.global.b32 [%written], %r;"},
      {"out-of-bounds", "st.global.b32 [%written + 256], 0;"},
      {"use-after-free", "st.global.b32 [%freed], 0;"},
      {"misaligned", "st.global.b32 [%written + 2], 0;"},
      {"host-pointer", "st.global.b32 [%host], 0;"},
      {"race", "mov.b32 %r, %tid.x; st.global.b32 [%written], %r;"},
      {"read-only",
       "st.global.b32 [%written], 1; ld.global.nc.b32 %r, [%written]; st.global.b32 [%unwritten], %r;"},
      {"barrier", "bar.warp.sync 1;"},
      {"trap", "trap;"},
      {"leak", "ret;"},
      {"unsupported", "mov.b32 %r, %pm0;"},
  };
  for (const auto& [kind, bug] : bugs)
    EXPECT_THAT(kinds_found("--check all", bug, kind == "leak"), testing::Contains(kind));
  // A session makes every other check by itself. Of these three, only a leak can happen in the library, whose
  // calls are done when they return, and throw if they are wrong.
  EXPECT_THAT(KindSet::with(kOfHost).names(), testing::ElementsAre("stream-order", "api-error", "leak"));
  EXPECT_THAT(kinds_found("--check all", "ret;"), testing::IsEmpty());
  EXPECT_THAT(kinds_found("--check fast", bugs.at("race"), true), testing::IsEmpty());
}

TEST(Library, ATimeoutStopsOnlyItsOwnDevice) {
  struct Sleeper final : Listener {
    void on_step(const Step& /*step*/) override { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }
  } sleeper;
  Device hasty("--timeout 0.001");
  Device patient;
  patient.listen(sleeper);
  const auto count_down = [](Device& device, uint64_t from) {
    device.load(
        "k.ptx",
        kernel_with(".reg .pred %p; L: sub.u64 %host, %host, 1; setp.ne.u64 %p, %host, 0; @%p bra L;"));
    return device.launch("k", {}, {Pointer{}, Pointer{}, Pointer{}, from}).fault;
  };
  EXPECT_EQ(count_down(hasty, UINT64_MAX), "deadlock");
  EXPECT_EQ(count_down(patient, 5), "");
}

constexpr Shape kOneThread{.grid = {1}, .block = {1}};

std::string module_for(const std::string& target, const std::string& code) {
  return ".version 8.8\n.target " + target + "\n.address_size 64\n" + code;
}

TEST(Library, GivesEachNoteOnceWithTheNextLaunch) {
  Device device;
  device.load("own.ptx", module_for("sm_90", ".entry own() { ret; }"));
  EXPECT_THAT(device.launch("own", kOneThread, {}).notes, IsEmpty());

  device.load("newer.ptx", module_for("sm_100", ".entry newer() { ret; }"));
  const Outcome first = device.launch("own", kOneThread, {});
  EXPECT_THAT(first.notes, ElementsAre(HasSubstr("the PTX for compute_100")));
  EXPECT_THAT(first.findings, IsEmpty());

  device.load("another.ptx", module_for("sm_100", ".entry another() { ret; }"));
  EXPECT_THAT(device.launch("another", kOneThread, {}).notes, IsEmpty());
}

// An H100 gives a thread 1,024 bytes unless it is told otherwise: see tests/driver/stack.h100.
TEST(Library, HoldsAKernelToItsStack) {
  setenv("PTXEMU_PTXAS", std::filesystem::path(NVCC).replace_filename("ptxas").c_str(), 1);
  Device device;
  device.load("borrow.ptx", module_for("sm_90", R"(
    .entry borrow(.param .u64 bytes) {
      .reg .b64 size, block;
      ld.param.u64 size, [bytes];
      alloca.u64 block, size;
      st.local.u32 [block], 1;
    })"));
  EXPECT_THAT(device.launch("borrow", kOneThread, {uint64_t{512}}).findings, IsEmpty());
  Shape roomy = kOneThread;
  roomy.stack_bytes = 4096;
  EXPECT_THAT(device.launch("borrow", roomy, {uint64_t{2048}}).findings, IsEmpty());
  EXPECT_THAT(device.launch("borrow", kOneThread, {uint64_t{2048}}).findings,
              ElementsAre(Field(&Finding::message, HasSubstr("cudaLimitStackSize is 1024"))));
  roomy.stack_bytes = 1 << 20;
  EXPECT_THROW(device.launch("borrow", roomy, {uint64_t{0}}), Error);
}

}  // namespace
}  // namespace ptxemu::api
