# One test, so that its cases share what nvcc compiles.
add_test(NAME tools/run
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/run_test.py
    $<TARGET_FILE:ptxemu> ${PTXEMU_NVCC} ${PTXEMU_CUDA_INCLUDE})
