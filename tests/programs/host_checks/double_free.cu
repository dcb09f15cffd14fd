// expect: use-after-free
// says: a second time
int main() {
  char *front, *back;
  cudaMalloc(&front, 64);
  cudaMalloc(&back, 64);
#ifndef FIXED
  front = back;
#endif
  cudaFree(front);  // CAUSE
  cudaFree(back);   // FAULT
}
