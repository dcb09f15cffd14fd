// cuDNN and NCCL compute nothing here. But programs make their handles whether they need them or not, as they
// do those of cuSOLVER's sparse routines. Not every toolkit has these headers.
#include "runtime/libraries/call.h"

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's
namespace ptxemu::libraries {
namespace {

constexpr std::array kCudnnVersion{9, 19, 0};
constexpr int kNcclVersion = 22809;

struct DnnHandle : Queue {
  static constexpr int kIfUnknown = 2002;
};
struct Communicator : Queue {
  static constexpr int kIfUnknown = 4;
};
struct SparseSolverHandle : Queue {};
using UniqueId = std::array<char, 128>;

void get_dnn_property(Call& call, libraryPropertyType property, int* value) {
  call.give_property(property, value, kCudnnVersion);
}
void give_constant(Call& call, int value, int* result) { call.give(result, value); }
void get_unique_id(Call& call, UniqueId* id) { call.give(id, UniqueId{"ptxemu"}); }

void create_communicator(Call& call, void** communicator, int ranks, const auto&... /*the rest*/) {
  if (ranks != 1) call.lack("with several ranks");
  create_object<Communicator>(call, communicator);
}

}  // namespace

extern "C" {
int cudnnCreate(void**);
int cudnnDestroy(void*);
int cudnnSetStream(void*, CUstream_st*);
int cudnnGetStream(void*, CUstream_st**);
int cudnnGetProperty(libraryPropertyType, int*);
size_t cudnnGetVersion() { return kCudnnVersion[0] * 10'000 + kCudnnVersion[1] * 100 + kCudnnVersion[2]; }
size_t cudnnGetCudartVersion() { return kRuntimeVersion; }
const char* cudnnGetErrorString(int status) {
  return status == 0      ? "CUDNN_STATUS_SUCCESS"
         : status == 3000 ? "CUDNN_STATUS_NOT_SUPPORTED"
                          : "CUDNN_STATUS_BAD_PARAM";
}

int ncclGetVersion(int*);
int ncclGetUniqueId(UniqueId*);
int ncclCommInitAll(void**, int, const int*);
int ncclCommInitRank(void**, int, UniqueId, int);
int ncclCommInitRankConfig(void**, int, UniqueId, int, void*);
int ncclCommDestroy(void*);
int ncclCommAbort(void*);
int ncclCommCount(void*, int*);
int ncclCommUserRank(void*, int*);
int ncclCommCuDevice(void*, int*);
const char* ncclGetErrorString(int status) {
  return status == 0 ? "no error" : "ptxemu does not support this use of NCCL";
}
const char* ncclGetLastError(void* /*communicator*/) { return ""; }

int cusolverSpCreate(void**);
int cusolverSpDestroy(void*);
int cusolverSpSetStream(void*, CUstream_st*);
int cusolverSpGetStream(void*, CUstream_st**);
int cusolverRfCreate(void**);
int cusolverRfDestroy(void*);
}

STAND_IN(cudnnCreate, 1, create_object<DnnHandle>)
STAND_IN(cudnnDestroy, 1, destroy_object<DnnHandle>)
STAND_IN_WITH(CallWith<DnnHandle>, cudnnSetStream, 2, set_stream)
STAND_IN_WITH(CallWith<DnnHandle>, cudnnGetStream, 2, get_stream)
STAND_IN(cudnnGetProperty, 2, get_dnn_property)

STAND_IN(ncclGetVersion, 1, give_constant, kNcclVersion)
STAND_IN(ncclGetUniqueId, 1, get_unique_id)
STAND_IN(ncclCommInitAll, 3, create_communicator)
STAND_IN(ncclCommInitRank, 4, create_communicator)
STAND_IN(ncclCommInitRankConfig, 5, create_communicator)
STAND_IN(ncclCommDestroy, 1, destroy_object<Communicator>)
STAND_IN(ncclCommAbort, 1, destroy_object<Communicator>)
STAND_IN_WITH(CallWith<Communicator>, ncclCommCount, 2, give_constant, 1)
STAND_IN_WITH(CallWith<Communicator>, ncclCommUserRank, 2, give_constant, 0)
STAND_IN_WITH(CallWith<Communicator>, ncclCommCuDevice, 2, give_constant, 0)

STAND_IN(cusolverSpCreate, 1, create_object<SparseSolverHandle>)
STAND_IN(cusolverSpDestroy, 1, destroy_object<SparseSolverHandle>)
STAND_IN_WITH(CallWith<SparseSolverHandle>, cusolverSpSetStream, 2, set_stream)
STAND_IN_WITH(CallWith<SparseSolverHandle>, cusolverSpGetStream, 2, get_stream)
STAND_IN(cusolverRfCreate, 1, create_object<SparseSolverHandle>)
STAND_IN(cusolverRfDestroy, 1, destroy_object<SparseSolverHandle>)

}  // namespace ptxemu::libraries
// NOLINTEND(readability-identifier-naming)
