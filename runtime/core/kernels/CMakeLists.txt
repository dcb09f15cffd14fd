target_sources(ptxemu_runtime PRIVATE
  acceptance.cpp
  direct_launch.cpp
  figures.cpp
  jit_options.cpp
  kernel_limits.cpp
  launch_graph.cpp
  launch_shape.cpp
  launcher.cpp
  module.cpp
  ptxas.cpp
  stack_limit.cpp)
target_link_libraries(ptxemu_runtime PRIVATE ptxemu_compilers)
