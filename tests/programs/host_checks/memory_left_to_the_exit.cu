// expect: leak
// findings: 1
// A program that frees nothing has left its memory to the exit. Only what it allocates over and over is a
// leak.
int main(int count, char**) {
  void *table, *scratch;
  cudaMalloc(&table, 64);
  for (int step = 0; step < 2 + count; ++step) {
#ifdef FIXED
    if (step > 0) continue;
#endif
    cudaMalloc(&scratch, 64);  // FAULT
  }
}
