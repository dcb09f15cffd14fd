add_library(ptxemu_frontend_harness STATIC form_samples.cpp harness.cpp)
target_compile_options(ptxemu_frontend_harness PRIVATE -O0)
target_compile_definitions(ptxemu_frontend_harness PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(ptxemu_frontend_harness PUBLIC ptxemu_frontend)

ptxemu_test(frontend_test
  SOURCES
    fatbin_test.cpp
    instruction_test.cpp
    parser_test.cpp
    printer_test.cpp
    requirements_test.cpp
    resources_test.cpp
    source_map_test.cpp
    table_test.cpp
  LIBRARIES ptxemu_frontend_harness)

file(REAL_PATH ${PTXEMU_NVCC} real_nvcc)
cmake_path(GET real_nvcc PARENT_PATH toolkit_programs)
find_program(PTXEMU_PTXAS ptxas HINTS ${toolkit_programs} REQUIRED)
set_source_files_properties(harness.cpp PROPERTIES COMPILE_DEFINITIONS "NVCC=\"${PTXEMU_NVCC}\";PTXAS=\"${PTXEMU_PTXAS}\"")
