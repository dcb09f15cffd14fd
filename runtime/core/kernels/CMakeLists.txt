target_sources(ptxemu_runtime PRIVATE direct_launch.cpp kernel_limits.cpp launch_shape.cpp launcher.cpp module.cpp)
