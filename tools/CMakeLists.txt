add_executable(ptxemu
  child_process.cpp
  main.cpp
  commands/await_exit.cpp
  commands/run.cpp)
target_compile_options(ptxemu PRIVATE ${PTXEMU_COLD_CODE})
target_link_libraries(ptxemu PRIVATE ptxemu_run_options ptxemu_way_in)
add_dependencies(ptxemu cudart ptxemu-preload)

add_subdirectory(fit_sfu)
