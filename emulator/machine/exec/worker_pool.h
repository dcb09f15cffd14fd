#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace ptxemu {

// Threads that help with one job at a time. They start when first needed.
class WorkerPool {
 public:
  explicit WorkerPool(unsigned threads);  // the caller's included; 0: one for each core
  ~WorkerPool();

  unsigned threads() const { return threads_; }
  // Runs `job` on the caller's thread, and on up to `helpers` others that wake before it has returned.
  void run(unsigned helpers, const std::function<void()>& job);

 private:
  void serve();

  unsigned threads_;
  std::vector<std::thread> workers_;
  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable idle_;
  const std::function<void()>* job_ = nullptr;
  unsigned openings_ = 0;
  unsigned busy_ = 0;
  bool closing_ = false;
};

}  // namespace ptxemu
