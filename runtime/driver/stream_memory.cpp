// The calls by which a stream writes a word, or waits for one.
#include <span>
#include <thread>

#include "runtime/core/host_findings.h"
#include "runtime/driver/core_call.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

constexpr std::chrono::microseconds kPause{100};  // between looks at a word that the host may write

ApiResult<> check_word(ApiCall& call, CUdeviceptr address, size_t bytes) {
  const DeviceMemory::Mapping whole = call.memory().map_whole(address);
  return require(address % bytes == 0 && object_of(whole.allocation).holds(address, bytes) &&
                 whole.allocation->kind != MemoryKind::Managed &&
                 whole.protection_of(address, bytes) != Protection::Closed);
}

template <class Word>
ApiResult<> write_word(ApiCall& call, Stream& stream, CUdeviceptr address, Word value, unsigned flags) {
  if (flags > CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER) return invalid_value();
  if (auto valid = check_word(call, address, sizeof value); !valid) return valid;
  const auto write = [&device = call.device(), address, value, record = call.record()] {
    DeviceMemory& memory = device.emulator().memory();
    const DeviceMemory::Mapping whole = memory.map_whole(address);
    if (whole.protection_of(address, sizeof value) == Protection::Open) {
      memory.copy({{address}, {reinterpret_cast<uint64_t>(&value)}, {sizeof value}, record});
    } else {
      device.log().record(closed_word_finding(record, *whole.allocation));
      device.fault(Status::LaunchFailed);
    }
  };
  return discard(call.device().enqueue(stream, RoutineAction{Work::Brief, write}, call.record()));
}

template <class Word>
bool is_reached(Word seen, Word wanted, unsigned condition) {
  switch (condition) {
    case CU_STREAM_WAIT_VALUE_GEQ: return static_cast<std::make_signed_t<Word>>(seen - wanted) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ: return seen == wanted;
    case CU_STREAM_WAIT_VALUE_AND: return (seen & wanted) != 0;
    default: return ~(seen | wanted) != 0;
  }
}

template <class Word>
ApiResult<> await_word(ApiCall& call, Stream& stream, CUdeviceptr address, Word value, unsigned condition) {
  if ((condition & CU_STREAM_WAIT_VALUE_FLUSH) != 0) return Failure{Status::NotSupported};  // by an H100
  if (condition > CU_STREAM_WAIT_VALUE_NOR) return invalid_value();
  if (auto valid = check_word(call, address, sizeof value); !valid) return valid;
  const auto wait = [&device = call.device(), whole = call.memory().map_whole(address), address, value,
                     condition] {
    const auto* word = reinterpret_cast<const volatile Word*>(whole.storage->data() +
                                                              (address - raw(whole.allocation->start)));
    while (!is_reached<Word>(*word, value, condition) && !device.has_faulted()) {
      device.scheduler().let_others_run();
      std::this_thread::sleep_for(kPause);
    }
  };
  return discard(call.device().enqueue(stream, RoutineAction{Work::Kernel, wait}, call.record()));
}

ApiResult<> perform(ApiCall& call, Stream& stream, const CUstreamBatchMemOpParams& it) {
  const auto& wait = it.waitValue;
  const auto& write = it.writeValue;
  switch (it.operation) {
    case CU_STREAM_MEM_OP_WAIT_VALUE_32:
      return await_word(call, stream, wait.address, wait.value, wait.flags);
    case CU_STREAM_MEM_OP_WAIT_VALUE_64:
      return await_word(call, stream, wait.address, wait.value64, wait.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return write_word(call, stream, write.address, write.value, write.flags);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return write_word(call, stream, write.address, write.value64, write.flags);
    case CU_STREAM_MEM_OP_BARRIER:
    case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES: return {};  // every write is seen at once
  }
  return invalid_value();
}

template <class Word>
CUresult on_word(ApiName name, CUstream handle,
                 ApiResult<> (*act)(ApiCall&, Stream&, CUdeviceptr, Word, unsigned), CUdeviceptr address,
                 Word value, unsigned flags) {
  return on_stream(name, handle,
                   [&](ApiCall& call, Stream& stream) { return act(call, stream, address, value, flags); });
}

}  // namespace

CUresult cuStreamWriteValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return on_word(__func__, handle, write_word, address, value, flags);
}

CUresult cuStreamWriteValue64(CUstream handle, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return on_word(__func__, handle, write_word, address, value, flags);
}

CUresult cuStreamWaitValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return on_word(__func__, handle, await_word, address, value, flags);
}

CUresult cuStreamWaitValue64(CUstream handle, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  return on_word(__func__, handle, await_word, address, value, flags);
}

CUresult cuStreamBatchMemOp(CUstream handle, unsigned count, CUstreamBatchMemOpParams* operations,
                            unsigned flags) {
  return on_stream(__func__, handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    if ((operations == nullptr && count != 0) || flags != 0) return invalid_value();
    for (const CUstreamBatchMemOpParams& operation : std::span(operations, count)) {
      if (auto queued = perform(call, stream, operation); !queued) return queued;
    }
    return {};
  });
}
