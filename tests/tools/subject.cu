// A program for run_test.py. It runs a kernel, and then does each thing that its arguments name.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void greet(int number) {
  if (number == 0) __trap();
  printf("kernel %d\n", number);
}

// A library's kernels must work from its constructors on.
const bool ready = (greet<<<1, 1>>>(std::getenv("TRAP") ? 0 : 1), cudaDeviceSynchronize() == cudaSuccess);

extern "C" int act(int count, char** words) {
  if (!ready) return 9;
  for (int i = 1; i < count; ++i) {
    const std::string word = words[i];
    if (word == "bug") greet<<<1, 2000>>>(2);  // BUG
    if (word == "print") {
      greet<<<1, 1>>>(3);
      std::puts("before");
      cudaDeviceSynchronize();
      std::puts("after");
    }
    if (word == "abort") std::abort();
    if (word == "_exit") _exit(0);
    if (word == "fail") return 7;
    if (word == "chdir" && chdir("/") != 0) return 9;
    if (word == "child" && std::system((std::string(words[0]) + " bug").c_str()) != 0) return 9;
    if (word == "fork") {
      if (fork() == 0) std::exit(cudaDeviceSynchronize() == cudaErrorInitializationError ? 0 : 1);
      int status = 1;
      if (wait(&status) < 0 || status != 0) return 9;
    }
  }
  return 0;
}

#ifndef LIBRARY
int main(int count, char** words) { return act(count, words); }
#endif
