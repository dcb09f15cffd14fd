// What the checks must let pass, and the copies and views that the digests do not reach.
// nvcc: -Wno-deprecated-declarations
#include <cmath>

#include "image.h"

constexpr auto kUp = cudaMemcpyHostToDevice;
constexpr auto kDown = cudaMemcpyDeviceToHost;

__global__ void write_red(float4* texels) { texels[threadIdx.x].x = threadIdx.x; }
__global__ void read_red(cudaTextureObject_t image) { sink[0] = tex2D<float4>(image, 2.25f, 0.5f).x; }
__global__ void read_level(cudaTextureObject_t image) { sink[0] = tex2DLayeredLod<int>(image, 0, 0, 9, 0); }
__global__ void read_each(const cudaTextureObject_t* images) {
  if (threadIdx.x != 0) sink[threadIdx.x - 1] = tex2D<float>(images[threadIdx.x % 2], 1, 1);
}

float sunk(int index = 0) {
  float value;
  OK(cudaMemcpyFromSymbol(&value, sink, sizeof value, index * sizeof value));
  return value;
}

void unwritten_channels_and_padding() {
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  resource.res.pitch2D = {nullptr, cudaCreateChannelDesc<float4>(), 4, 1, 512};
  void*& memory = resource.res.pitch2D.devPtr;
  OK(cudaMalloc(&memory, 512));
  write_red<<<1, 4>>>(static_cast<float4*>(memory));
  read_red<<<1, 1>>>(texture_over(resource));
  REQUIRE(sunk() == 1.75f);
  OK(cudaFree(memory));
}

void own_nans_and_handles_that_differ_by_lane() {
  const cudaArray_t nans = array_of(NAN), threes = array_of(3);
  cudaTextureObject_t* textures;
  OK(cudaMallocHost(&textures, 2 * sizeof *textures));
  textures[0] = texture_over(resource_of(nans));
  textures[1] = texture_over(resource_of(threes));
  read_each<<<1, 3>>>(textures);
  REQUIRE(sunk(0) == 3 && std::isnan(sunk(1)));
  OK(cudaFreeArray(nans));
  OK(cudaFreeArray(threes));
  OK(cudaFreeHost(textures));
}

void copies() {
  const cudaArray_t first = array_of(0), second = array_of(0);
  float counted[20], back[kHeight][kWidth];
  for (int i = 0; i < 20; ++i) counted[i] = i + 1;
  OK(cudaMemcpyToArray(first, 14 * sizeof(float), 1, counted, sizeof counted, kUp));  // runs over three rows
  OK(cudaMemcpy2DArrayToArray(second, 4, 0, first, 0, 2, 2 * sizeof(float), 2));
  OK(cudaMemcpy2DFromArray(back, kRowBytes, second, 0, 0, kRowBytes, kHeight, kDown));
  REQUIRE(back[0][0] == 0 && back[0][1] == 3 && back[0][2] == 4 && back[1][1] == 19 && back[1][3] == 0);

  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  cudaMemcpy3DBatchOp copy{{cudaMemcpyOperandTypePointer},
                           {cudaMemcpyOperandTypeArray},
                           {2, 2, 1},
                           cudaMemcpySrcAccessOrderStream};
  copy.src.op.ptr = {counted, 10};
  copy.dst.op.array = {second, {5, 6, 0}};
  OK(cudaMemcpy3DBatchAsync(1, &copy, 0, stream));
  OK(cudaMemcpyFromArray(counted, second, 5 * sizeof(float), 7, 2 * sizeof(float), kDown));
  REQUIRE(counted[0] == 11 && counted[1] == 12);
  OK(cudaFreeArray(first));
  OK(cudaFreeArray(second));
}

// Only the level and the layer that the view ends with are written.
void view() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  cudaMipmappedArray_t& mipmap = resource.res.mipmap.mipmap;
  OK(cudaMallocMipmappedArray(&mipmap, &format, {8, 8, 5}, 4, cudaArrayLayered));
  int texel = 42;
  cudaMemcpy3DParms box{nullptr,   {}, make_cudaPitchedPtr(&texel, 4, 4, 1), nullptr, {0, 0, 3}, {},
                        {1, 1, 1}, kUp};
  OK(cudaGetMipmappedArrayLevel(&box.dstArray, mipmap, 1));
  OK(cudaMemcpy3D(&box));

  const cudaTextureDesc how{};
  const cudaResourceViewDesc view{cudaResViewFormatSignedInt1, 8, 8, 5, 1, 2, 2, 3};
  cudaTextureObject_t texture;
  OK(cudaCreateTextureObject(&texture, &resource, &how, &view));
  read_level<<<1, 1>>>(texture);
  REQUIRE(sunk() == 42);
  OK(cudaFreeMipmappedArray(mipmap));
}

int main() {
  unwritten_channels_and_padding();
  own_nans_and_handles_that_differ_by_lane();
  copies();
  view();
}
