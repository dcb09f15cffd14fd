#include "runtime/libraries/solver/handle.h"

namespace ptxemu::libraries {
namespace {

// Tolerances and choices of algorithm mean nothing to LAPACK's direct methods.
struct Settings {};

void set_mode(SolverCall& call, int SolverHandle::*mode, int value) {
  if (call.require(value == 1 || value == 2, "{} is no mode", value)) *call.handle.*mode = value;
}
void get_mode(SolverCall& call, int SolverHandle::*mode, auto* value) {
  call.give(value, *call.handle.*mode);
}
void give_zero(SolverCall& call, const void* /*settings*/, auto* value) { call.give(value, 0); }

void give_solver_version(Call& call, int* version) { call.give(version, CUSOLVER_VERSION); }
void give_solver_property(Call& call, libraryPropertyType property, int* value) {
  call.give_property(property, value, {CUSOLVER_VER_MAJOR, CUSOLVER_VER_MINOR, CUSOLVER_VER_PATCH});
}

}  // namespace

void SolverCall::count_argument() {
  ++position_;
  if (!ok() && bad_position_ == 0) bad_position_ = position_;
}

char SolverCall::next_option(Named option, std::string_view letters, int first) {
  const int64_t index =
      first == kItself ? static_cast<int64_t>(letters.find(static_cast<char>(option.value))) : option - first;
  const bool is_known = index >= 0 && index < std::ssize(letters) && letters[index] != ' ';
  require(is_known, "{} is {}, which it cannot be here", option.name, option.value);
  count_argument();
  return letters[is_known ? index : 0];
}

void SolverCall::next_size(Named size, int64_t least, int64_t most) {
  at_least(size, least);
  require(size <= most, "{} is {}, and may be at most {}", size.name, size.value, most);
  count_argument();
}

void SolverCall::next_matrix(Named ld, int64_t rows) {
  skip();
  leading(ld, rows);
  count_argument();
}

ElementType SolverCall::type_of_all(cudaDataType first, std::initializer_list<cudaDataType> others) {
  require(type_of(first).is_of_blas() && std::ranges::count(others, first) == std::ssize(others),
          "the types must be alike, and of floats or doubles");
  return type_of(first);
}

void SolverCall::solve(const Trailer& trailer, std::function<Computation(Step&)> declare,
                       const Batch& batch) {
  const auto body = [trailer](std::function<Computation(Step&)> routine) {
    return [trailer, routine = std::move(routine)](Step& step) {
      const Computation computation = routine(step);
      step.scratch(array("the workspace", kByte, trailer.work, 'w', trailer.work_bytes));
      const Views info =
          trailer.info != nullptr ? step.output(single("info", kInt, {trailer.info, 1})) : Views{};
      step.compute([&](int64_t z) {
        const int outcome = computation(z);
        if (trailer.info != nullptr) info[z].set(outcome);
      });
    };
  };
  if (ok()) return run(batch, body(std::move(declare)));
  if (reports_position && bad_position_ != 0 && status() != library().not_initialized)
    enqueue({}, body([info = -bad_position_](Step&) { return [=](int64_t) { return info; }; }));
}

STAND_IN(cusolverDnCreate, 1, create_object<SolverHandle>)
STAND_IN(cusolverDnDestroy, 1, destroy_object<SolverHandle>)
STAND_IN(cusolverGetVersion, 1, give_solver_version)
STAND_IN(cusolverGetProperty, 2, give_solver_property)
SOLVER(cusolverDnSetStream, 2, set_stream)
SOLVER(cusolverDnGetStream, 2, get_stream)
SOLVER(cusolverDnSetDeterministicMode, 2, set_mode, &SolverHandle::deterministic_mode)
SOLVER(cusolverDnGetDeterministicMode, 2, get_mode, &SolverHandle::deterministic_mode)
SOLVER(cusolverDnSetMathMode, 2, set_mode, &SolverHandle::math_mode)
SOLVER(cusolverDnGetMathMode, 2, get_mode, &SolverHandle::math_mode)
STAND_IN(cusolverDnSetAdvOptions, 3, ignore)

#define SETTINGS(Name)                                         \
  STAND_IN(cusolverDnCreate##Name, 1, create_object<Settings>) \
  STAND_IN(cusolverDnDestroy##Name, 1, destroy_object<Settings>)
SETTINGS(Params)
SETTINGS(SyevjInfo)
SETTINGS(GesvdjInfo)
#define JACOBI(name)                                  \
  STAND_IN(cusolverDn##name##SetTolerance, 2, ignore) \
  STAND_IN(cusolverDn##name##SetMaxSweeps, 2, ignore) \
  STAND_IN(cusolverDn##name##SetSortEig, 2, ignore)   \
  SOLVER(cusolverDn##name##GetResidual, 3, give_zero) SOLVER(cusolverDn##name##GetSweeps, 3, give_zero)
JACOBI(Xsyevj)
JACOBI(Xgesvdj)

}  // namespace ptxemu::libraries
