// expect: leak
// findings: 1
// says: count: 5
// Memory that a static object frees at exit is no leak.
struct Workspace {
  void* memory = nullptr;
  ~Workspace() { cudaFree(memory); }
} workspace;

int main() {
  cudaMalloc(&workspace.memory, 256);
  for (int step = 0; step < 5; ++step) {
    float* scratch;
    cudaMalloc(&scratch, 1024);  // FAULT
#ifdef FIXED
    cudaFree(scratch);
#endif
  }
}
