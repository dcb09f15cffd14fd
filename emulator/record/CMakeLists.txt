add_library(ptxemu_record STATIC
  catalog.cpp
  chunk_file.cpp
  recorder.cpp
  search.cpp
  selection.cpp
  steps.cpp
  trace.cpp
  walk.cpp
)
target_link_libraries(ptxemu_record PUBLIC ptxemu_machine PRIVATE PkgConfig::zstd Boost::headers)
target_compile_definitions(ptxemu_record PRIVATE PTXEMU_VERSION="${PROJECT_VERSION}")
set_source_files_properties(catalog.cpp chunk_file.cpp selection.cpp trace.cpp
  PROPERTIES COMPILE_OPTIONS "${PTXEMU_COLD_CODE}")
# Its loops over lanes need the vectoriser.
set_source_files_properties(steps.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
