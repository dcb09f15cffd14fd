target_sources(ptxemu-core PRIVATE array_copies.cpp arrays.cpp formats.cpp objects.cpp)
