// All that libptxemu-core.so does for the Python extension.
#pragma once

#include <array>
#include <stdexcept>

#include "emulator/common/basics.h"
#include "emulator/common/library_operation.h"
#include "runtime/core/interpreter.h"

struct CUstream_st;

namespace ptxemu {

// What fails throws a std::runtime_error, which frameworks turn into an exception of the script's.
class ScriptHost {
 public:
  virtual ~ScriptHost() = default;

  virtual void attach(runtime::Interpreter& interpreter) = 0;
  virtual HostCallRef record(std::string api) = 0;
  virtual void report_unsupported(std::string message, std::string hint) = 0;
  virtual void settle() = 0;  // waits for the device, unseen by the checks

  // An operator must know its inputs to know the shapes of its results. So the host waits for its turn,
  // unseen. This returns false instead if the stream is being captured.
  virtual bool await_turn(CUstream_st* stream) = 0;
  virtual Loan lend(const Tensor& tensor) = 0;
  // Returns when the code has run. If it `synchronizes`, the program has waited for that too.
  virtual void run(const HostCallRef& call, CUstream_st* stream, const LibraryCode& code,
                   bool synchronizes) = 0;
  virtual void capture(const HostCallRef& call, CUstream_st* stream, LibraryCode code) = 0;

  // See ArrayCache. An array may be given host memory to live in, which an operator has `filled`.
  virtual void* allocate(const char* framework, uint64_t bytes, CUstream_st* stream,
                         const std::shared_ptr<std::byte>& filled) = 0;
  virtual void free(const char* framework, void* array) = 0;
  virtual void share(void* array) = 0;
  virtual void empty_cache() = 0;
  virtual void count_graphs(int change) = 0;
  virtual std::array<uint64_t, 3> figures(bool resets_peak) = 0;
};

}  // namespace ptxemu

extern "C" [[gnu::visibility("default")]] ptxemu::ScriptHost* ptxemu_script_host();
