ptxemu_library(ptxemu_record)
target_link_libraries(ptxemu_record PUBLIC ptxemu_machine PRIVATE ptxemu_lower PkgConfig::zstd Boost::headers)
target_compile_definitions(ptxemu_record PRIVATE PTXEMU_VERSION="${PROJECT_VERSION}")
# Its loops over lanes need the vectoriser.
set_source_files_properties(steps.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
