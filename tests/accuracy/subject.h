// Arrays on the device, and their errors as the host's long double sees them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

using Exact = long double;

template <class Term>
Exact sum_of(int count, Term term) {
  Exact sum = 0;
  for (int i = 0; i < count; ++i) sum += term(i);
  return sum;
}

template <class T>
class Array {
 public:
  explicit Array(int count, double least = 0, double most = 0) : host_(count) {
    unsigned long long state = count;
    for (T& value : host_) {
      state = state * 6364136223846793005ULL + 1442695040888963407ULL;
      value = T(least + (most - least) * (state >> 11) * 0x1p-53);
    }
    cudaMalloc(&device_, count * sizeof(T));
    cudaMemcpy(device_, host_.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  }

  operator T*() const { return device_; }
  Exact operator[](int index) const { return static_cast<double>(host_[index]); }  // as it was uploaded

  template <class Reference>
  void compare(Reference reference) const {
    std::vector<T> results(host_.size());
    cudaMemcpy(results.data(), device_, results.size() * sizeof(T), cudaMemcpyDeviceToHost);
    const Exact sum = sum_of(results.size(), [&](int i) {
      const Exact exact = reference(i);
      return std::min<Exact>(1, fabsl((static_cast<double>(results[i]) - exact) / exact));
    });
    std::printf("%Lg\n", sum / results.size());
  }

 private:
  std::vector<T> host_;
  T* device_ = nullptr;
};
