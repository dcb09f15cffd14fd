#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "emulator/common/launch.h"
#include "support/result.h"

namespace ptxemu::runtime {

// How a call can end. The numbers are those that CUDA's runtime and driver APIs share.
enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  Unloading = 4,
  InvalidConfiguration = 9,
  InvalidPitch = 12,
  InvalidSymbol = 13,
  InvalidDirection = 21,
  DevicesUnavailable = 46,
  IncompatibleContext = 49,
  MissingConfiguration = 52,
  InvalidFunction = 98,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoImageForDevice = 209,
  UnsupportedLimit = 215,
  PeerAccessUnsupported = 217,
  InvalidPtx = 218,
  UnsupportedPtxVersion = 222,
  InvalidSource = 300,
  FileNotFound = 301,
  OperatingSystem = 304,
  InvalidHandle = 400,
  IllegalState = 401,
  LossyQuery = 402,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  LaunchOutOfResources = 701,
  LaunchTimeout = 702,
  PeerAccessNotEnabled = 705,
  ContextIsDestroyed = 709,
  Assert = 710,
  AlreadyRegistered = 712,
  NotRegistered = 713,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
  InvalidAddressSpace = 717,
  InvalidPc = 718,
  LaunchFailed = 719,
  CooperativeLaunchTooLarge = 720,
  TensorMemoryLeak = 721,
  NotPermitted = 800,
  NotSupported = 801,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901,
  CaptureMerge = 902,
  CaptureUnmatched = 903,
  CaptureUnjoined = 904,
  CaptureIsolation = 905,
  CaptureImplicit = 906,
  CapturedEvent = 907,
  CaptureWrongThread = 908,
  GraphUpdateFailed = 910,
  InvalidClusterSize = 912,
  Unknown = 999,
};

std::string_view name_of(Status status);  // "cudaErrorInvalidValue"; empty for any other number
Status status_of(Fault fault);

struct Failure {
  Status status = Status::Unknown;
  std::string reason;         // for a finding that this failure leads to
  bool is_our_gap = false;    // a device would have done it, so it is an `unsupported` finding
  bool is_explained = false;  // a finding has been made of it, or none is due
};

template <class T = void>
using ApiResult = Result<T, Failure>;

template <class T>
ApiResult<> discard(const ApiResult<T>& outcome) {
  return outcome ? ApiResult<>{} : outcome.error();
}

inline Failure invalid_value(std::string reason = "") { return {Status::InvalidValue, std::move(reason)}; }

inline Failure explained(Failure failure) {
  failure.is_explained = true;
  return failure;
}

inline Failure unsupported(std::string reason, Status status = Status::NotSupported) {
  return {status, std::move(reason), true};
}

}  // namespace ptxemu::runtime
