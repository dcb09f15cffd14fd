// What cuSOLVER's dense routines share.
#pragma once

#include <cusolverDn.h>

#include "runtime/libraries/call.h"
#include "runtime/libraries/openblas.h"

namespace ptxemu::libraries {

struct SolverHandle : Queue {
  int deterministic_mode = CUSOLVER_DETERMINISTIC_RESULTS;
  int math_mode = CUSOLVER_DEFAULT_MATH;
};

// The workspace that we ask for, in elements or in bytes as the routine counts. We only check it.
constexpr int kSolverWorkspace = 1024;

// The arguments that follow a routine's matrices.
struct Trailer {
  Trailer(int* outcome) : info(outcome) {}
  template <class T>
  Trailer(T* room, int64_t elements, int* outcome)
      : work(room),
        work_bytes(std::clamp<int64_t>(elements, 0, kSolverWorkspace) * sizeof(T)),
        info(outcome) {}
  Trailer(void* on_device, size_t bytes, void* /*on_host*/, size_t /*host_bytes*/, int* outcome)
      : Trailer(static_cast<char*>(on_device), static_cast<int64_t>(bytes), outcome) {}

  void* work = nullptr;
  int64_t work_bytes = 0;
  int* info;
};

// As in LAPACK, `info` gets the position of a bad argument, negated. So a routine states its arguments' rules
// in their order, and each of these counts one.
class SolverCall : public CallWith<SolverHandle> {
 public:
  // For each matrix, returns `info`.
  using Computation = std::function<int(int64_t z)>;

  using CallWith::CallWith;

  // `first` is the value that the first letter stands for.
  static constexpr int kItself = -1;
  char next_option(Named option, std::string_view letters, int first = 0);
  void next_size(Named size, int64_t least = 0, int64_t most = INT64_MAX);
  void next_matrix(Named ld, int64_t rows);  // a pointer, and then this
  void skip(int arguments = 1) { position_ += arguments; }
  // For those that take their types as arguments.
  ElementType type_of_all(cudaDataType first, std::initializer_list<cudaDataType> others = {});

  void solve(const Trailer& trailer, std::function<Computation(Step&)> declare, const Batch& batch = {});

  bool reports_position = true;

 private:
  void count_argument();

  int position_ = 0;
  int bad_position_ = 0;
};

// A matrix that a routine replaces. Each element of the result may depend on all of it.
inline Views replace(Step& step, const Operand& operand, const Band& read = {}) {
  step.input(operand.labelled("rc").within(read));
  return step.output(operand);
}

void give_elements(Call& call, const auto&... arguments) {
  int* last = nullptr;
  const auto take = [&]<class T>(const T& argument) {
    if constexpr (std::is_same_v<T, int*>) last = argument;
  };
  (take(arguments), ...);
  call.give(last, kSolverWorkspace);
}
void give_bytes(Call& call, const auto&... arguments) {
  int bytes = kSolverWorkspace;  // on the device, and then none on the host
  const auto give = [&]<class T>(const T& argument) {
    if constexpr (std::is_same_v<T, size_t*>) call.give(argument, std::exchange(bytes, 0));
  };
  (give(arguments), ...);
}

}  // namespace ptxemu::libraries

#define SOLVER(function, count, ...) STAND_IN_WITH(SolverCall, function, count, __VA_ARGS__)
// `body` gets the type first.
#define SOLVER_TYPES(real, complex, count, ...)             \
  SOLVER_TYPE(cusolverDnS##real, count, kS, __VA_ARGS__)    \
  SOLVER_TYPE(cusolverDnD##real, count, kD, __VA_ARGS__)    \
  SOLVER_TYPE(cusolverDnC##complex, count, kC, __VA_ARGS__) \
  SOLVER_TYPE(cusolverDnZ##complex, count, kZ, __VA_ARGS__)
#define SOLVER_TYPE(function, count, type, body, ...) \
  SOLVER(function, count, body, type __VA_OPT__(, ) __VA_ARGS__)
// With the function that gives the size of its workspace.
#define SIZED(real, complex, size_count, count, ...)                               \
  SOLVER_TYPES(real##_bufferSize, complex##_bufferSize, size_count, give_elements) \
  SOLVER_TYPES(real, complex, count, __VA_ARGS__)
#define GENERIC(name, size_count, count, body) \
  SOLVER(cusolverDn##name##_bufferSize, size_count, give_bytes) SOLVER(cusolverDn##name, count, body)
