// A field is assigned in fresh memory, and read again: from the register that was stored, or by another
// kernel.
struct Node {
  unsigned depth : 7;
  unsigned long long key : 49;
};

struct Flags {
  bool leaf : 1;
  bool dirty : 1;
};

__global__ void build(Node* nodes, Flags* flags, int* out, int depth) {
  Node& node = nodes[threadIdx.x];
  node.depth = depth;
  node.key = threadIdx.x;
  node.key += depth;
  if (node.depth + threadIdx.x > 9) ++node.depth;
  out[threadIdx.x] = node.depth + node.key;
  flags[threadIdx.x].leaf = true;  // only an `or`
}

__global__ void count(const Flags* flags, int* out) {
  if (flags[threadIdx.x].leaf) ++out[threadIdx.x];
}

int main() {
  Node* nodes;
  Flags* flags;
  int* out;
  cudaMalloc(&nodes, 32 * sizeof(Node));
  cudaMalloc(&flags, 32 * sizeof(Flags));
  cudaMallocManaged(&out, 32 * sizeof(int));
  build<<<1, 32>>>(nodes, flags, out, 3);
  count<<<1, 32>>>(flags, out);
  cudaDeviceSynchronize();
  return out[0] != 7 || out[31] != 39;
}
