// What the programs here share. Each asks CUDA questions and prints one answer a line, as "SECTION/QUESTION:
// ANSWER". A section runs in a child that is forked before CUDA is touched. With arguments, only those
// sections run.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <string>
#include <thread>
#include <vector>

inline const char* section = "";

inline const char* N(cudaError_t error) { return cudaGetErrorName(error); }
inline const char* N(CUresult result) {
  const char* name = "?";
  cuGetErrorName(result, &name);
  return name != nullptr ? name : "?";
}

#define SAY(name, ...) \
  (printf("%s/%s: ", section, std::string(name).c_str()), printf(__VA_ARGS__), putchar('\n'))
#define V(...)                               \
  do {                                       \
    long long v_ = (long long)(__VA_ARGS__); \
    SAY(#__VA_ARGS__, "%lld", v_);           \
  } while (0)
// These leave the runtime alone: a call's result, under a name or its own text, and with a value that it
// sets.
#define DAS(name, ...)               \
  do {                               \
    const char* r_ = N(__VA_ARGS__); \
    SAY(name, "%s", r_);             \
  } while (0)
#define D(...) DAS(#__VA_ARGS__, __VA_ARGS__)
#define DVAS(name, value, ...)                     \
  do {                                             \
    const char* r_ = N(__VA_ARGS__);               \
    SAY(name, "%s, %lld", r_, (long long)(value)); \
  } while (0)
#define DV(value, ...) DVAS(#__VA_ARGS__, value, __VA_ARGS__)
// These clear its last error.
#define AS(name, ...)       \
  do {                      \
    DAS(name, __VA_ARGS__); \
    cudaGetLastError();     \
  } while (0)
#define R(...) AS(#__VA_ARGS__, __VA_ARGS__)
#define RV(value, ...)                      \
  do {                                      \
    DVAS(#__VA_ARGS__, value, __VA_ARGS__); \
    cudaGetLastError();                     \
  } while (0)
// A launch.
#define L(...)                                       \
  do {                                               \
    __VA_ARGS__;                                     \
    const char* a_ = N(cudaGetLastError());          \
    const char* b_ = N(cudaDeviceSynchronize());     \
    SAY(#__VA_ARGS__, "launch %s, sync %s", a_, b_); \
    cudaGetLastError();                              \
  } while (0)

// Keeps a stream busy with a host function, for a quarter of a second at most.
class Hold {
 public:
  explicit Hold(cudaStream_t stream) {
    released = timed_out = false;
    cuLaunchHostFunc(
        stream,
        [](void*) {
          for (int i = 0; i < 50 && !released; ++i) usleep(5000);
          timed_out = !released;
        },
        nullptr);
  }
  ~Hold() { released = true; }

  const char* verdict() const { return timed_out ? "waits" : "returns at once"; }
  bool was_waited_for() const { return timed_out; }

 private:
  static inline std::atomic<bool> released, timed_out;
};

// Says whether a call waits for a stream. The first use of anything may wait for other reasons.
template <class Call>
void blocks(const std::string& name, cudaStream_t held, Call call, bool warm = true) {
  if (warm) {
    call();
    cudaDeviceSynchronize();
    cudaGetLastError();
  }
  {
    const Hold hold(held);
    const char* result = N(call());
    SAY(name, "%s, %s", result, hold.verdict());
  }
  cudaDeviceSynchronize();
  cudaGetLastError();
}
#define B(held, ...) blocks(#held " held, " #__VA_ARGS__, held, [&] { return __VA_ARGS__; })
#define B1(held, ...) \
  blocks(             \
      #held " held, " #__VA_ARGS__, held, [&] { return __VA_ARGS__; }, false)

struct Section {
  std::string name;
  std::function<void()> run;
};

inline int run_sections(const std::vector<Section>& all, int argc, char** argv) {
  constexpr size_t kAtOnce = 4;
  constexpr unsigned kSecondsEach = 60;
  struct Child {
    pid_t pid;
    FILE* out;
    const char* name;
  };
  std::deque<Child> running;
  const auto reap = [&] {
    const Child child = running.front();
    running.pop_front();
    int status = 0;
    waitpid(child.pid, &status, 0);
    rewind(child.out);
    for (int letter; (letter = fgetc(child.out)) != EOF;) putchar(letter);
    fclose(child.out);
    if (WIFSIGNALED(status)) printf("%s: ended by signal %d\n", child.name, WTERMSIG(status));
  };
  for (const Section& each : all) {
    bool wanted = argc == 1;
    for (int i = 1; i < argc; ++i) wanted |= each.name == argv[i];
    if (!wanted) continue;
    if (running.size() == kAtOnce) reap();
    FILE* out = tmpfile();
    fflush(stdout);
    const pid_t pid = fork();
    if (pid == 0) {
      dup2(fileno(out), STDOUT_FILENO);
      setvbuf(stdout, nullptr, _IONBF, 0);
      alarm(kSecondsEach);
      section = each.name.c_str();
      each.run();
      _exit(0);
    }
    running.push_back({pid, out, each.name.c_str()});
  }
  while (!running.empty()) reap();
  return 0;
}
