target_sources(ptxemu PRIVATE answer.cpp candidates.cpp evidence.cpp finite_goal.cpp match_goal.cpp search.cpp)
