target_sources(ptxemu PRIVATE arguments.cpp signature.cpp)
