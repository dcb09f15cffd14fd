// The device that we claim to be: an H100 SXM5 with 80 GB, as CUDA 13.0 describes it.
#pragma once

#include <array>
#include <cstdint>

#include "emulator/common/basics.h"

namespace ptxemu::runtime::h100 {

inline constexpr const char* kName = "NVIDIA H100 80GB HBM3";
inline constexpr std::array<uint8_t, 16> kUuid{'p', 't', 'x', 'e', 'm', 'u'};
inline constexpr uint64_t kMemoryBytes = 85'017'493'504;
inline constexpr int kMajor = 9;
inline constexpr int kMinor = 0;
inline constexpr int kMultiprocessors = 132;
inline constexpr int kWarpSize = 32;
inline constexpr int kMaxThreadsPerBlock = 1024;
inline constexpr Dim3 kMaxBlock{1024, 1024, 64};
inline constexpr Dim3 kMaxGrid{2'147'483'647, 65'535, 65'535};
inline constexpr int kMaxThreadsPerSm = 2048;
inline constexpr uint64_t kResidentThreads = uint64_t{kMultiprocessors} * kMaxThreadsPerSm;
inline constexpr uint64_t kMaxStackBytes = 523'712;  // for each thread
inline constexpr uint64_t kStackGranuleBytes = 16;
inline constexpr int kMaxBlocksPerSm = 32;
inline constexpr int kSharedBytesPerBlock = 49'152;
inline constexpr int kSharedBytesPerBlockOptIn = 232'448;
inline constexpr int kSharedBytesPerSm = 233'472;
inline constexpr int kReservedSharedBytesPerBlock = 1024;
inline constexpr int kMaxPitch = 2'147'483'647;
inline constexpr int kPitchAlignment = 512;
inline constexpr int kMaxAccessPolicyWindowBytes = 134'217'728;
inline constexpr int kMaxPersistingL2Bytes = 32'768'000;
inline constexpr int kSyncDomains = 4;
inline constexpr int kGreatestStreamPriority = -5;

}  // namespace ptxemu::runtime::h100
