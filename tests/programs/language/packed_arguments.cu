// nvcc passes and returns the members of a packed struct at offsets that are not aligned.
template <int kTail>
struct __attribute__((packed)) Record {
  char tag;
  short small;
  int medium;
  long long large;
  int tail[kTail];
};

template <int kTail>
__host__ __device__ __noinline__ Record<kTail> next(Record<kTail> record, int by) {
  Record<kTail> result{char(record.tag + by), short(record.small * by), record.medium - by,
                       record.large << by};
  for (int i = 0; i < kTail; ++i) result.tail[i] = record.tail[kTail - 1 - i] + by;
  return result;
}

template <int kTail>
__host__ __device__ long long total(Record<kTail> record, int by) {
  record = next(next(record, by), 1);
  return record.tag + record.small + record.medium + record.large + record.tail[0] * 3 +
         record.tail[kTail - 1];
}

template <int kTail>
__global__ void totals(Record<kTail> record, long long* out) {
  out[threadIdx.x] = total(record, threadIdx.x);
}

template <int kTail>
int count_wrong(long long* out) {
  const Record<kTail> record{1, 300, 70'000, 5'000'000'000, {7}};
  totals<<<1, 8>>>(record, out);
  int wrong = cudaDeviceSynchronize() != cudaSuccess;
  for (int i = 0; i < 8; ++i) wrong += out[i] != total(record, i);
  return wrong;
}

int main() {
  long long* out;
  cudaMallocManaged(&out, 8 * sizeof(long long));
  return count_wrong<1>(out) + count_wrong<100>(out);
}
