add_library(ptxemu_machine STATIC
  access.cpp
  address_space.cpp
  calls.cpp
  careful_access.cpp
  cta.cpp
  float_poison.cpp
  frame.cpp
  grid.cpp
  launch_context.cpp
  memory.cpp
  outcome.cpp
  pages.cpp
  register_flow.cpp
  schedule.cpp
  shadow.cpp
  step.cpp
  stepper.cpp
  storage.cpp
  traffic.cpp
  transfer.cpp
  value_text.cpp
  warp.cpp
  watch.cpp
  worker_pool.cpp
)
target_link_libraries(ptxemu_machine PUBLIC ptxemu_frontend ptxemu_numerics Threads::Threads)
