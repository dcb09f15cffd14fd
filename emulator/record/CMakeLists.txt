add_library(ptxemu_record STATIC
  catalog.cpp
  chunk_file.cpp
  definitions.cpp
  recorder.cpp
  selection.cpp
  step_chunks.cpp
  steps.cpp
  timeline.cpp
  trace_file.cpp
  transcriber.cpp
)
target_link_libraries(ptxemu_record PUBLIC ptxemu_machine PRIVATE PkgConfig::zstd Boost::headers)
target_compile_definitions(ptxemu_record PRIVATE PTXEMU_VERSION="${PROJECT_VERSION}")
# Its loops over lanes need the vectoriser.
set_source_files_properties(steps.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
