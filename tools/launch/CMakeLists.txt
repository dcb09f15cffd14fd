target_sources(ptxemu PRIVATE arguments.cpp scalars.cpp)
