// ptxemu: --check none
// What allocations, copies and memsets return when they are misused.
#include <cstdlib>

#include "show.h"

__device__ int table[4] = {1, 2, 3, 4};
int not_a_symbol;
char host[8192];

void attributes(const char* name, const void* pointer) {
  cudaPointerAttributes a{};
  const cudaError_t result = cudaPointerGetAttributes(&a, pointer);
  std::printf("%s: %s, type %d, device %d, device pointer %d, host pointer %d\n", name,
              cudaGetErrorName(result), a.type, a.device,
              a.devicePointer ? 1 + (a.devicePointer != pointer) : 0,
              a.hostPointer ? 1 + (a.hostPointer != pointer) : 0);
}

int main() {
  char *d, *e, *freed, *pinned, *managed, *p = host;
  size_t pitch = 1, size = 0;
  unsigned flags = 99;
  cudaMalloc(&d, 1024);
  cudaMalloc(&e, 1024);
  cudaMallocHost(&pinned, 1024);
  cudaMallocManaged(&managed, 1024);
  cudaMalloc(&freed, 64 << 20);
  cudaFree(freed);

  SHOW(cudaMalloc(&p, 0));
  VALUE(p == nullptr);
  p = host;
  SHOW(cudaMalloc(&p, size_t{1} << 46));
  VALUE(p == nullptr);
  SHOW(cudaMalloc(&p, ~size_t{0}));
  SHOW(cudaMalloc(static_cast<void**>(nullptr), 4));
  SHOW(cudaMallocHost(&p, 0));
  SHOW(cudaMallocManaged(&p, 0));
  SHOW(cudaMallocManaged(&p, 4, 0));
  SHOW(cudaHostAlloc(&p, 4, 0x100));
  for (size_t width : {0, 1, 512, 513, 5000}) {
    SHOW(cudaMallocPitch(&p, &pitch, width, 3));
    VALUE(pitch);
    cudaFree(p);
  }
  SHOW(cudaFree(nullptr));
  SHOW(cudaFree(d + 1));
  SHOW(cudaFree(freed));
  SHOW(cudaFree(host));
  SHOW(cudaFree(pinned));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaFreeHost(d));
  SHOW(cudaFreeHost(host));
  SHOW(cudaFreeHost(managed));
  SHOW(cudaFreeAsync(nullptr, 0));
  SHOW(cudaMallocAsync(&p, 0, 0));
  SHOW(cudaMallocAsync(&p, 64, 0));
  SHOW(cudaFree(p));
  cudaMalloc(&p, 64);
  SHOW(cudaFreeAsync(p, 0));

  SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(d, nullptr, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, d, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(d, host, 4, cudaMemcpyKind(7)));
  SHOW(cudaMemcpy(d, host, 1025, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, d + 1000, 25, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpy(pinned, host, 2048, cudaMemcpyDefault));
  SHOW(cudaMemcpy(managed, host, 2048, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(freed, host, 4, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(host, freed, 4, cudaMemcpyDeviceToHost));
  for (int kind = 0; kind <= 4; ++kind) {
    VALUE(kind);
    SHOW(cudaMemcpy(host, host + 64, 4, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpy(d, host, 4, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpy(host, d, 4, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpy(d, e, 4, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpy(pinned, d, 4, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpy(d, managed, 4, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpyAsync(host, d, 4, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpy2D(host, 8, d, 8, 4, 2, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyKind(kind)));
    SHOW(cudaMemcpyFromSymbol(host, table, 4, 0, cudaMemcpyKind(kind)));
  }
  SHOW(cudaMemcpy2D(d, 8, host, 16, 12, 2, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(d, 8, host, 16, 12, 1, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(d, 512, host, 16, 12, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2D(d, 8, host, 16, 12, 0, cudaMemcpyHostToDevice));
  cudaMemcpy3DParms box{};
  box.srcPtr = make_cudaPitchedPtr(host, 16, 16, 4);
  box.dstPtr = make_cudaPitchedPtr(d, 32, 16, 4);
  box.kind = cudaMemcpyHostToDevice;
  for (cudaExtent extent :
       {cudaExtent{16, 4, 2}, {17, 4, 2}, {16, 5, 2}, {16, 5, 1}, {16, 4, 9}, {16, 4, 0}}) {
    box.extent = extent;
    SHOW(cudaMemcpy3D(&box));
  }
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset(nullptr, 0, 4));
  SHOW(cudaMemset(host, 0, 4));
  SHOW(cudaMemset(pinned, 0, 4));
  SHOW(cudaMemset(d, 0, 1025));
  SHOW(cudaMemset(freed, 0, 4));
  SHOW(cudaMemset2D(d, 8, 0, 12, 2));
  SHOW(cudaMemset2D(d, 8, 0, 12, 1));

  SHOW(cudaMemcpyToSymbol(not_a_symbol, host, 4));
  SHOW(cudaMemcpyToSymbol(table, host, 17));
  SHOW(cudaMemcpyFromSymbol(host, table, 8, 12));
  SHOW(cudaGetSymbolSize(&size, table));
  VALUE(size);
  SHOW(cudaGetSymbolAddress(reinterpret_cast<void**>(&p), not_a_symbol));
  SHOW(cudaGetSymbolAddress(reinterpret_cast<void**>(&p), table));
  attributes("variable", p);
  SHOW(cudaFree(p));

  attributes("device", d + 8);
  attributes("pinned", pinned + 8);
  attributes("managed", managed + 8);
  attributes("host", host);
  attributes("null", nullptr);
  attributes("freed", freed);
  SHOW(cudaHostGetDevicePointer(&p, host, 0));
  SHOW(cudaHostGetDevicePointer(&p, pinned, 0));
  SHOW(cudaHostGetFlags(&flags, pinned));
  VALUE(flags);
  SHOW(cudaHostGetFlags(&flags, host));
  SHOW(cudaHostUnregister(host));
  SHOW(cudaHostUnregister(pinned));
  SHOW(cudaHostRegister(host, 0, 0));
  SHOW(cudaHostRegister(pinned, 64, 0));
  SHOW(cudaHostRegister(host, 4096, 0));
  SHOW(cudaHostRegister(host + 64, 64, 0));
  attributes("registered", host + 8);
  SHOW(cudaHostUnregister(host + 8));
  SHOW(cudaHostUnregister(host));
  const cudaMemLocation device{cudaMemLocationTypeDevice, 0};
  SHOW(cudaMemPrefetchAsync(managed, 1024, device, 0));
  SHOW(cudaMemPrefetchAsync(d, 1024, device, 0));
  SHOW(cudaMemAdvise(managed, 1024, cudaMemAdviseSetReadMostly, device));
  SHOW(cudaMemAdvise(d, 1024, cudaMemAdviseSetReadMostly, device));
  SHOW(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachGlobal));
  SHOW(cudaStreamAttachMemAsync(0, d, 0, cudaMemAttachGlobal));
  SHOW(cudaDeviceSynchronize());
}
