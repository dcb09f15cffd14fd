// Kernels that launch kernels. Its argument names a scene.
#include <string>
#include <vector>

struct Job {
  int slot;
  float bias;
};

__global__ void root(float* out, Job job) {
  out[job.slot] = sqrtf(job.bias);  // ROOT
}

__global__ void middle(float* out, const float* scaled, float offset) {
  if (threadIdx.x != 0) return;
  const float bias = scaled[blockIdx.x] - offset;             // BIAS
  root<<<1, 1>>>(out, {static_cast<int>(blockIdx.x), bias});  // GRANDCHILD
}

__global__ void scale(float* scaled, const float* in) {
  __shared__ float tile[4];
  tile[threadIdx.x] = in[threadIdx.x] * 3;  // SCALE
  __syncthreads();
  scaled[threadIdx.x] = tile[3 - threadIdx.x];  // REVERSE
}

// With in = {1, 2, 3, 4}: scaled = {12, 9, 6, 3}, and the biases are 4, 1, -2 and -5.
__global__ void ancestor(const float* in, float* scaled, float* out) {
  if (blockIdx.x != 1) return;
  const float offset = in[1] * in[3];     // OFFSET
  scale<<<1, 4>>>(scaled, in);            // SIBLING
  middle<<<4, 2>>>(out, scaled, offset);  // CHILD
}

__global__ void copier(float* out, float* scaled, const float* in) {
  scale<<<1, 4>>>(scaled, in);
  cudaMemcpyAsync(out, scaled + 1, 2 * sizeof(float), cudaMemcpyDeviceToDevice);  // COPY
  cudaMemsetAsync(out + 1, 0, sizeof(float));                                     // SET
}

__global__ void keep(float* out, float value) {
  *out = value;  // KEEP
}

__global__ void bearer(float* out, const float* in) {
  const float value = sqrtf(-in[1]);  // BIRTH
  keep<<<1, 1>>>(out, value);
}

__global__ void add(float* total, float term) {
  *total += term;  // ADD
}

__global__ void crowd(float* out, const float* in) {
  const float term = in[1] * (blockIdx.x * blockDim.x + threadIdx.x);  // TERM
  add<<<1, 1>>>(out, term);
}

__global__ void linger(float* total, float term, int turns) {
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) __syncwarp();
  if (blockIdx.x == 700 && threadIdx.x == 0) *total += term;
}

__global__ void patient(float* out, const float* in) {
  for (int i = 0; i < 3; ++i) linger<<<1024, 256>>>(out, in[3] * (i + 1), 100);
}

// Each child makes the same NaN in the same thread, but only the last one stores it.
__global__ void twin(float* out, float value, int stores) {
  const float result = sqrtf(value);  // TWIN
  if (threadIdx.x < stores) out[threadIdx.x] = result;
}

__global__ void twins(float* out) {
  for (const int stores : {0, 0, 2}) twin<<<1, 4>>>(out, -1, stores);
}

float* upload(const std::vector<float>& values) {
  float* device;
  cudaMalloc(&device, values.size() * sizeof(float));
  cudaMemcpy(device, values.data(), values.size() * sizeof(float), cudaMemcpyHostToDevice);  // UPLOAD
  return device;
}

int main(int, char** words) {
  const std::string scene = words[1];
  float *in = upload({1, 2, 3, 4}), *scaled = upload({0, 0, 0, 0}), *out = upload({0, 0, 0, 0});
  if (scene == "generations") ancestor<<<2, 1>>>(in, scaled, out);
  if (scene == "copies") copier<<<1, 1>>>(out, scaled, in);
  if (scene == "stored") bearer<<<1, 1>>>(out, in);
  if (scene == "twins") twins<<<1, 1>>>(out);
  if (scene == "long") patient<<<1, 1>>>(out, in);
  if (scene == "crowd") crowd<<<50, 100>>>(out, in);
  return cudaDeviceSynchronize();
}
