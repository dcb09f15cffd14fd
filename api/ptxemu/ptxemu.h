// ptxemu as a library: load PTX, launch its kernels, and listen. Link with ptxemu::api.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#pragma GCC visibility push(default)
namespace ptxemu::api {

// Bad PTX, bad arguments, or no memory. A bug in a kernel is a Finding instead.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Dimensions {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;
};

// The innermost line of the user's own code; without line information, the line of PTX.
struct Location {
  std::string file;
  uint32_t line = 0;
};

struct Operand {
  std::string_view type;               // "f32"
  std::span<const uint64_t, 32> bits;  // by lane, zero-extended
};

// One instruction that one warp has just run, after ptxas's fusion of floats. Valid only during the call.
class Step {
 public:
  virtual ~Step() = default;

  virtual std::string_view opcode() const = 0;  // "fma"
  virtual std::string text() const = 0;         // "fma.rn.f32 %f4, %f1, %f2, %f3"
  virtual Location location() const = 0;
  virtual Dimensions block() const = 0;
  virtual Dimensions thread(unsigned lane) const = 0;
  virtual uint32_t lanes() const = 0;  // a bit for each that executed it
  // Vectors are flattened. A load's or a store's first source is its address, less any constant offset.
  virtual std::span<const Operand> sources() const = 0;
  virtual std::span<const Operand> results() const = 0;
};

// A launch that has a listener runs its blocks in order, on the caller's thread.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void on_step(const Step& step) = 0;
};

struct Finding {
  std::string kind;  // "out-of-bounds"
  bool is_error = true;
  std::string message;
  Location location;
  std::string text;  // as `ptxemu run` prints it
};

struct Outcome {
  std::string fault;   // why the kernel stopped early, such as "illegal-address"; empty if it did not
  std::string output;  // of printf
  std::vector<Finding> findings;
  std::vector<std::string> notes;  // remarks that are no findings, each given once
};

enum class Pointer : uint64_t {};  // into the device's memory

// A copy of a scalar, a Pointer or a struct, of its parameter's size.
class Argument {
 public:
  template <class T>
  requires(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>) Argument(const T& value)
      : bytes_(reinterpret_cast<const char*>(&value), sizeof value) {}

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

struct Shape {
  Dimensions grid;
  Dimensions block;
  uint32_t dynamic_shared_bytes = 0;
  uint32_t stack_bytes = 1024;  // for each thread, as cudaLimitStackSize sets it
};

// One emulated H100, for one thread at a time.
class Device {
 public:
  explicit Device(const std::string& options = "");  // --check, --fill, --fusion and others, as for `run`
  ~Device();

  void listen(Listener& listener);  // which must outlive the launches
  void load(const std::string& name, const std::string& ptx);

  Pointer allocate(size_t bytes);  // unwritten
  void free(Pointer pointer);
  void upload(Pointer to, const void* from, size_t bytes);
  void download(void* to, Pointer from, size_t bytes);

  // `kernel` is a name as the PTX spells it, or as C++ does, without parameters. The findings are all those
  // since the last launch.
  Outcome launch(const std::string& kernel, const Shape& shape, const std::vector<Argument>& arguments);
  // For the end of a run: the findings since the last launch, and the leaks.
  Outcome finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ptxemu::api
#pragma GCC visibility pop
