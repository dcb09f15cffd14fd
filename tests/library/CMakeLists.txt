ptxemu_test(library_test SOURCES library_test.cpp ../../emulator/checks/kinds.cpp LIBRARIES ptxemu-api)
target_compile_definitions(library_test PRIVATE NVCC="${PTXEMU_NVCC}")
