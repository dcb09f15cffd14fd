target_sources(ptxemu PRIVATE printing.cpp)
