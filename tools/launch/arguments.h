// A kernel's arguments, from words such as f32:2.5, in:a.npy and out:f32[64,64]:c.npy.
#pragma once

#include <string>
#include <vector>

#include "emulator/emulator.h"
#include "tools/offline/npy.h"

namespace ptxemu::launch {

// A call of a host program that is not there, named by the word that stands for it.
HostCallRef call_for(std::string word);

// "scale(.u64 scale_param_0, .f32 scale_param_1)"
std::string signature_of(const ptx::Function& kernel);

class Arguments {
 public:
  explicit Arguments(DeviceMemory& memory) : memory_(memory) {}

  // Allocates and uploads the arrays, and gives the bytes for LaunchConfig::arguments.
  std::vector<std::byte> pack(const Kernel& kernel, const std::vector<std::string>& words);
  // NAME=ARRAY, for a __device__ or __constant__ variable.
  void bind(const LoadedModule& module, const std::string& assignment);

  void save();  // downloads the outputs, and writes their files

 private:
  struct Array {
    std::string word;
    NpyArray contents;
    bool is_input = true;
    std::string output;  // a path, if it is one
    uint64_t address = 0;
  };
  struct Value {
    std::string word;
    std::string bytes;
    size_t alignment = 1;
    ptx::Type number = ptx::Type::None;  // what it is or points to, if the word says
    bool is_pointer = false;
  };

  Array parse_array(const std::string& word);
  void place(Array array);
  Value parse_value(const std::string& word, ptx::Type declared);
  Value parse_struct(const std::string& word);
  void add_numba_array(const std::string& word, std::vector<Value>& values);

  DeviceMemory& memory_;
  std::vector<Array> arrays_;
};

}  // namespace ptxemu::launch
