ptxemu_library(ptxemu_frontend)
target_link_libraries(ptxemu_frontend PUBLIC ptxemu_support PRIVATE ptxemu_numerics PkgConfig::zstd PkgConfig::lz4)
