#pragma once

#include <vector>

// Frees itself.
template <class T>
struct OnDevice {
  explicit OnDevice(size_t count) : count(count) { cudaMalloc(&data, count * sizeof(T)); }
  OnDevice(const std::vector<T>& values) : OnDevice(values.size()) {
    cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  }
  OnDevice(size_t count, T value) : OnDevice(std::vector<T>(count, value)) {}
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(data); }

  operator T*() const { return data; }
  std::vector<T> read() const {
    std::vector<T> values(count);
    cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
  }

  size_t count;
  T* data = nullptr;
};

#ifdef FIXED
constexpr bool kFixed = true;
#else
constexpr bool kFixed = false;
#endif
