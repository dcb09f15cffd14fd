ptxemu_library(ptxemu_capture)
target_link_libraries(ptxemu_capture PUBLIC ptxemu_record
  PRIVATE PkgConfig::zstd PkgConfig::xxhash Boost::headers)
target_compile_definitions(ptxemu_capture PRIVATE PTXEMU_VERSION="${PROJECT_VERSION}")
