add_library(ptxemu_tma STATIC box.cpp tensor_map.cpp)
target_link_libraries(ptxemu_tma PUBLIC ptxemu_support)
