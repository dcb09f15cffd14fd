ptxemu_test(frontend_test
  SOURCES
    fatbin_test.cpp
    harness.cpp
    instruction_test.cpp
    parser_test.cpp
    printer_test.cpp
    source_map_test.cpp
    table_test.cpp
  LIBRARIES ptxemu_frontend)

file(REAL_PATH ${PTXEMU_NVCC} real_nvcc)
cmake_path(GET real_nvcc PARENT_PATH toolkit_programs)
find_program(PTXEMU_PTXAS ptxas HINTS ${toolkit_programs} REQUIRED)
set_source_files_properties(harness.cpp PROPERTIES COMPILE_DEFINITIONS "NVCC=\"${PTXEMU_NVCC}\";PTXAS=\"${PTXEMU_PTXAS}\"")
