#include "runtime/libraries/openblas.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are the libraries'

// OpenBLAS starts no threads, whatever the environment says. The device's own share out the work, in pieces
// that do not depend on how many they are.
extern "C" int __wrap_openblas_num_threads_env() { return 1; }

// LAPACKE would refuse a NaN, where a GPU goes on.
extern "C" int LAPACKE_get_nancheck() { return 0; }

// The arguments have been checked. A routine that takes offence at its data must not print.
extern "C" int xerbla_() { return 0; }
extern "C" void LAPACKE_xerbla() {}

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

std::counting_semaphore<>& ptxemu::libraries::BufferLease::buffers() {
  static std::counting_semaphore<> count(48);
  return count;
}
