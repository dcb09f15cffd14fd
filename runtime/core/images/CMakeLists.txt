target_sources(ptxemu_runtime PRIVATE array.cpp images.cpp)
target_link_libraries(ptxemu_runtime PUBLIC ptxemu_texture)
