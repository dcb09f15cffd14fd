target_sources(ptxemu PRIVATE illustrate.cpp pictures.cpp survey.cpp)
