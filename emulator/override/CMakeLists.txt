add_library(ptxemu_override STATIC change.cpp override.cpp)
target_compile_options(ptxemu_override PRIVATE ${PTXEMU_COLD_CODE})
target_link_libraries(ptxemu_override PUBLIC ptxemu_record PRIVATE ptxemu_fuse)
