target_sources(ptxemu PRIVATE answer.cpp)
