target_sources(ptxemu PRIVATE checked_run.cpp chosen_launches.cpp launch_list.cpp npy.cpp)
