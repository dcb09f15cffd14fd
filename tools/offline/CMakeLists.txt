target_sources(ptxemu PRIVATE
  checked_run.cpp
  chosen_launches.cpp
  launch_list.cpp
  program_capture.cpp
  schedule_report.cpp
  shard.cpp)
target_link_libraries(ptxemu PRIVATE ptxemu_npy ptxemu_replay)

add_library(ptxemu_npy STATIC npy.cpp)
target_compile_options(ptxemu_npy PRIVATE ${PTXEMU_COLD_CODE})
target_link_libraries(ptxemu_npy PUBLIC ptxemu_frontend)
