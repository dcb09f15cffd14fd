// Asks a library's routine many questions at once: every valid choice of its options, and then each size or
// option in turn with a value that it may refuse.
#pragma once

#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#define OK(call)                                                 \
  do {                                                           \
    if (const int status = int(call)) {                          \
      std::printf("line %d gave status %d\n", __LINE__, status); \
      std::exit(2);                                              \
    }                                                            \
  } while (0)

using Number = std::complex<double>;

inline double noise(uint32_t& state) {
  return ((state = state * 1664525U + 1013904223U) >> 8) / 8388608.0 - 1;
}

template <class Visit>
void visit_type(cudaDataType type, Visit visit) {
  switch (type) {
    case CUDA_R_16F: return visit(__half(), 1);
    case CUDA_C_16F: return visit(__half(), 2);
    case CUDA_R_16BF: return visit(__nv_bfloat16(), 1);
    case CUDA_C_16BF: return visit(__nv_bfloat16(), 2);
    case CUDA_R_8F_E4M3: return visit(__nv_fp8_e4m3(), 1);
    case CUDA_R_8F_E5M2: return visit(__nv_fp8_e5m2(), 1);
    case CUDA_R_32F: return visit(float(), 1);
    case CUDA_C_32F: return visit(float(), 2);
    case CUDA_R_64F: return visit(double(), 1);
    case CUDA_C_64F: return visit(double(), 2);
    case CUDA_R_8I: return visit(int8_t(), 1);
    case CUDA_C_8I: return visit(int8_t(), 2);
    case CUDA_R_8U: return visit(uint8_t(), 1);
    case CUDA_R_32I: return visit(int32_t(), 1);
    default: return visit(int64_t(), 1);
  }
}

inline cudaDataType real_of(cudaDataType type) {
  return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

inline double tolerance_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_64F:
    case CUDA_C_64F: return 1e-10;
    case CUDA_R_16F:
    case CUDA_C_16F: return 4e-3;
    case CUDA_R_16BF:
    case CUDA_C_16BF: return 2e-2;
    case CUDA_R_8F_E4M3:
    case CUDA_R_8F_E5M2: return 4e-2;
    default: return 1e-4;
  }
}

// Weighted sums of all that some calls wrote.
struct Sums {
  void add(double value) {
    squares += value * value;
    for (double& sum : sums) sum += value * noise(state);
  }
  // "NAME ~TOLERANCE NORM SUM SUM". Each figure may be off by the tolerance times the norm.
  void print(const std::string& name, double tolerance) const {
    const int digits = tolerance < 1e-6 ? 13 : 7;
    std::printf("%s ~%g %.*g %.*g %.*g\n", name.c_str(), tolerance, digits, std::sqrt(squares), digits,
                sums[0], digits, sums[1]);
  }

  double squares = 0;
  double sums[2] = {};
  uint32_t state = 7;
};

// Memory that is put back before each call. It has a margin, so that an odd argument does no harm.
class Array {
 public:
  static constexpr size_t kMargin = 2048;

  Array(cudaDataType type, const std::vector<Number>& values, bool on_host = false)
      : type(type), count(values.size()), on_host_(on_host) {
    visit_type(type, [&](auto zero, int parts) {
      using T = decltype(zero);
      std::vector<T> all;
      for (const Number value : values) {
        for (int part = 0; part < parts; ++part) all.push_back(T(part == 0 ? value.real() : value.imag()));
      }
      element_bytes = sizeof(T) * parts;
      initial_.resize(2 * kMargin + count * element_bytes);
      std::memcpy(&initial_[kMargin], all.data(), count * element_bytes);
    });
    void* memory = nullptr;
    if (on_host) memory = std::malloc(initial_.size());
    if (!on_host) OK(cudaMalloc(&memory, initial_.size()));
    memory_.reset(static_cast<char*>(memory),
                  [on_host](char* it) { on_host ? std::free(it) : void(cudaFree(it)); });
    reset();
  }

  template <class T>
  operator T*() const {
    return static_cast<T*>(at(0));
  }
  void* at(size_t index) const { return memory_.get() + kMargin + index * element_bytes; }
  void reset() const { OK(cudaMemcpy(memory_.get(), initial_.data(), initial_.size(), cudaMemcpyDefault)); }
  std::vector<Number> values() const { return decode(bytes()); }

  // Whether any element has changed.
  bool add_changes(Sums& sums) const {
    const std::vector<char> now = bytes();
    if (now == initial_ || is_ignored) return false;
    const std::vector<Number> before = decode(initial_);
    const std::vector<Number> after = decode(now);
    Sums own = sums;
    for (size_t i = 0; i < count; ++i) {
      const Number value = after[i] == before[i] ? 0 : has_any_sign ? std::abs(after[i]) : after[i];
      sums.add(value.real());
      sums.add(value.imag());
    }
    sums.state = own.state;
    return true;
  }

  Array any_sign() const { return with(&Array::has_any_sign); }  // of eigenvectors and their kin
  Array ignored() const { return with(&Array::is_ignored); }     // what is left in it means nothing

  cudaDataType type;
  size_t count;
  size_t element_bytes = 0;
  bool has_any_sign = false;
  bool is_ignored = false;

 private:
  Array with(bool Array::*flag) const {
    Array copy = *this;
    copy.*flag = true;
    return copy;
  }
  std::vector<char> bytes() const {
    std::vector<char> now(initial_.size());
    OK(cudaMemcpy(now.data(), memory_.get(), now.size(), cudaMemcpyDefault));
    return now;
  }
  std::vector<Number> decode(const std::vector<char>& bytes) const {
    std::vector<Number> values;
    visit_type(type, [&](auto zero, int parts) {
      const auto* all = reinterpret_cast<const decltype(zero)*>(&bytes[kMargin]);
      for (size_t i = 0; i < count; ++i)
        values.emplace_back(double(all[i * parts]), parts == 2 ? double(all[2 * i + 1]) : 0);
    });
    return values;
  }

  bool on_host_;
  std::vector<char> initial_;
  std::shared_ptr<char> memory_;
};

// Of sizes from 0.5 to 1.5, with `boost` added to every `period`th.
inline std::vector<Number> numbers(size_t count, uint32_t seed, double scale = 1, size_t period = 1,
                                   double boost = 0) {
  std::vector<Number> values(count);
  for (size_t i = 0; i < count; ++i) {
    const double real = noise(seed);
    const double imaginary = noise(seed);
    values[i] = Number(real + std::copysign(0.5, real), imaginary) * scale;
    if (boost != 0 && i % period == 0) values[i] = values[i].real() + boost;
  }
  return values;
}

inline Array filled(cudaDataType type, size_t count, uint32_t seed) {
  const bool is_integer = type == CUDA_R_8I || type == CUDA_C_8I || type == CUDA_R_32I;
  return {type, numbers(count, seed, is_integer ? 5 : 1)};
}
inline Array on_host(cudaDataType type, const std::vector<Number>& values) { return {type, values, true}; }

// A table in device memory of pointers into an array.
struct Pointers {
  Pointers(const Array& array, size_t count, size_t stride)
      : array(array), table(CUDA_R_64I, addresses(array, count, stride)) {}

  static std::vector<Number> addresses(const Array& array, size_t count, size_t stride) {
    std::vector<Number> all;
    for (size_t i = count; i-- > 0;)
      all.emplace_back(double(reinterpret_cast<uintptr_t>(array.at(i * stride))));
    return all;
  }
  template <class T>
  operator T*() const {
    return table;
  }

  Array array;
  Array table;
};

// An argument with the values that are valid, and some odd ones.
struct Knob {
  template <class T>
  operator T() const {
    return T(now);
  }

  std::vector<long long> valid;
  std::vector<long long> odd;
  long long now = valid.front();
};

inline Knob choice(std::vector<long long> valid) { return {std::move(valid), {9}}; }
inline Knob size(long long value) { return {{value}, {-1, 0}}; }
// `least` is the lowest that the first valid choices allow.
inline Knob leading(long long value, long long least) { return {{value}, {0, least - 1, least}}; }
inline Knob step(long long value) { return {{value}, {0, -value}}; }

class Question {
 public:
  void take(Knob& knob) { knobs_.push_back(&knob); }
  void take(Array& array) { arrays_.push_back(&array); }
  void take(Pointers& pointers) { take(pointers.array); }
  template <class T>
  void take(const T&) {}

  // The second line has a word for each knob, with the status for each odd value. "=" means that the call
  // succeeded and changed nothing. What the other successes wrote is in the third line.
  void ask(const std::string& name, double tolerance, bool tries_odd, const std::function<int()>& call) {
    Sums sums;
    std::string statuses;
    each_choice(0, [&] { statuses += answer(call, sums); });
    if (statuses.find_first_not_of('0') != std::string::npos)
      std::printf("%s gives %s\n", name.c_str(), statuses.c_str());
    if (sums.squares != 0) sums.print(name, tolerance);
    if (!tries_odd) return;
    Sums odd_sums;
    statuses.clear();
    for (Knob* knob : knobs_) {
      statuses += ' ';
      for (const long long value : knob->odd) {
        // With a step of 0, threads write to one place.
        Sums dropped;
        knob->now = value;
        statuses += (statuses.back() == ' ' ? "" : ",") + answer(call, value == 0 ? dropped : odd_sums);
      }
      knob->now = knob->valid.front();
    }
    if (statuses.find_first_not_of(' ') != std::string::npos)
      std::printf("%s odd%s\n", name.c_str(), statuses.c_str());
    if (odd_sums.squares != 0) odd_sums.print(name + "-odd", tolerance);
  }

  static inline const Array* info = nullptr;  // is shown after a call that failed

 private:
  void each_choice(size_t first, const std::function<void()>& visit) {
    if (first == knobs_.size()) return visit();
    for (const long long value : knobs_[first]->valid) {
      knobs_[first]->now = value;
      each_choice(first + 1, visit);
    }
    knobs_[first]->now = knobs_[first]->valid.front();
  }

  std::string answer(const std::function<int()>& call, Sums& sums) const {
    for (const Array* array : arrays_) array->reset();
    if (info != nullptr) info->reset();
    const int status = call();
    OK(cudaDeviceSynchronize());
    if (status != 0) {
      const int code = info != nullptr ? int(info->values()[0].real()) : 0;
      return std::to_string(status) + (code < 0 ? std::to_string(code) : "");
    }
    bool changed = false;
    for (const Array* array : arrays_) {
      noise(sums.state);
      changed |= array->add_changes(sums);
    }
    return changed ? "0" : "=";
  }

  std::vector<Knob*> knobs_;
  std::vector<const Array*> arrays_;
};

inline double tolerance = 0;
inline bool tries_odd = true;

template <class Routine, class... Arguments>
void ask(const std::string& name, Routine routine, Arguments... arguments) {
  Question question;
  (question.take(arguments), ...);
  question.ask(name, tolerance, tries_odd, [&] { return int(routine(arguments...)); });
}

#define SAY(call) std::printf("%s gives %d\n", #call, int(call))
#define ASK(routine, ...) ask(#routine, routine, __VA_ARGS__)
