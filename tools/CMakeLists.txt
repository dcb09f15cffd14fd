add_executable(ptxemu
  child_process.cpp
  main.cpp
  orphans.cpp
  watched_report.cpp
  commands/await_exit.cpp
  commands/bisect.cpp
  commands/debug.cpp
  commands/inspect.cpp
  commands/launch.cpp
  commands/merge.cpp
  commands/replay.cpp
  commands/run.cpp
  commands/trace.cpp)
target_compile_options(ptxemu PRIVATE ${PTXEMU_COLD_CODE})
target_link_libraries(ptxemu PRIVATE ptxemu_runtime ptxemu_way_in Boost::program_options
  nlohmann_json::nlohmann_json)
add_dependencies(ptxemu faces ptxemu-preload)

add_subdirectory(bisect)
add_subdirectory(debug)
add_subdirectory(fit_sfu)
add_subdirectory(gpu)
add_subdirectory(illustrate)
add_subdirectory(inspect)
add_subdirectory(launch)
add_subdirectory(offline)
add_subdirectory(trace)

# Each has its own kUsage, Request and run().
file(GLOB commands commands/*.cpp)
ptxemu_compile_alone(ptxemu ${commands})
