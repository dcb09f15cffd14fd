target_sources(ptxemu_isa PRIVATE chains.cpp movement.cpp products.cpp)
