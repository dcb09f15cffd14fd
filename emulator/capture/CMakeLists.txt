add_library(ptxemu_capture STATIC capture.cpp capturer.cpp frame_file.cpp replay.cpp stage.cpp writer.cpp)
target_link_libraries(ptxemu_capture PUBLIC ptxemu_emulator ptxemu_override
  PRIVATE PkgConfig::zstd PkgConfig::xxhash Boost::headers)
target_compile_definitions(ptxemu_capture PRIVATE PTXEMU_VERSION="${PROJECT_VERSION}")
