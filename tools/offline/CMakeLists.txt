target_sources(ptxemu PRIVATE
  checked_run.cpp
  chosen_launches.cpp
  launch_list.cpp
  npy.cpp
  program_capture.cpp
  schedule_report.cpp)
target_link_libraries(ptxemu PRIVATE ptxemu_schedules)
