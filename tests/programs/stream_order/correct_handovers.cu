// One thread launches, another waits for the device, and they tell each other in several ways.
#include <unistd.h>

#include <atomic>
#include <functional>
#include <future>
#include <thread>

#include "../runtime/require.h"

__global__ void produce(int* result, int value) { *result = value; }

int* result;
using Step = std::function<void()>;

void hand_over(int value, const Step& tell, const Step& hear, const Step& wait) {
  std::thread launcher([&] {
    produce<<<1, 1, 0, cudaStreamPerThread>>>(result, value);
    tell();
    REQUIRE(*result == value);
  });
  hear();
  wait();
  launcher.join();
}

int main() {
  OK(cudaMallocHost(&result, sizeof(int)));
  const auto synchronize = [] { OK(cudaDeviceSynchronize()); };

  std::promise<void> launched, done;
  hand_over(
      1, [&] { launched.set_value(), done.get_future().wait(); }, [&] { launched.get_future().wait(); },
      [&] { synchronize(), done.set_value(); });

  int there[2], back[2];
  REQUIRE(pipe(there) == 0 && pipe(back) == 0);
  const auto send = [](int* ends) { REQUIRE(write(ends[1], "x", 1) == 1); };
  const auto receive = [](int* ends) {
    char byte;
    REQUIRE(read(ends[0], &byte, 1) == 1);
  };
  hand_over(
      2, [&] { send(there), receive(back); }, [&] { receive(there); }, [&] { synchronize(), send(back); });

  std::atomic<int> stage = 0;
  const auto await = [&](int wanted) {
    while (stage != wanted) usleep(100);
  };
  // A wait for the work's own event is meant for it, however the threads talk.
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  hand_over(
      3, [&] { cudaEventRecord(event, cudaStreamPerThread), stage = 1, await(2); }, [&] { await(1); },
      [&] { cudaEventSynchronize(event), stage = 2; });
  // The thread that waits knows what it has waited for.
  hand_over(
      4, [&] { stage = 3, await(4), cudaStreamSynchronize(cudaStreamPerThread); }, [&] { await(3); },
      [&] {
        synchronize();
        REQUIRE(*result == 4);
        stage = 4;
      });
  OK(cudaFreeHost(result));
}
