ptxemu_library(ptxemu_capture)
target_link_libraries(ptxemu_capture PUBLIC ptxemu_record Boost::headers
  PRIVATE PkgConfig::zstd PkgConfig::xxhash)
target_compile_definitions(ptxemu_capture PRIVATE PTXEMU_VERSION="${PROJECT_VERSION}")
