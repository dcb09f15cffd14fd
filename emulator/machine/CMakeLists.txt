add_library(ptxemu_machine STATIC
  access.cpp
  address_space.cpp
  async_copy.cpp
  byte_trials.cpp
  calls.cpp
  careful_access.cpp
  child_work.cpp
  cluster.cpp
  copy_groups.cpp
  cta.cpp
  deadlock.cpp
  device_heap.cpp
  device_stack.cpp
  float_poison.cpp
  frame.cpp
  grid.cpp
  in_flight.cpp
  interruption.cpp
  launch_context.cpp
  loop_state.cpp
  matrix_flow.cpp
  meetings.cpp
  memory.cpp
  outcome.cpp
  pages.cpp
  peers.cpp
  register_flow.cpp
  register_poison.cpp
  retry_watch.cpp
  schedule.cpp
  shadow.cpp
  step.cpp
  stepper.cpp
  storage.cpp
  traffic.cpp
  transfer.cpp
  value_distance.cpp
  value_text.cpp
  warp.cpp
  watch.cpp
  worker_pool.cpp
)
target_link_libraries(ptxemu_machine PUBLIC ptxemu_frontend ptxemu_matrix ptxemu_numerics Threads::Threads)
# Warp::run inlines all that it can see.
ptxemu_compile_alone(ptxemu_machine warp.cpp)
