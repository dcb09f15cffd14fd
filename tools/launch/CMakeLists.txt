target_sources(ptxemu PRIVATE arguments.cpp scalars.cpp signature.cpp)
