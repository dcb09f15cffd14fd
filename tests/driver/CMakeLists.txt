add_test(NAME driver/builds
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/builds_test.py
    $<TARGET_FILE:ptxemu> ${PTXEMU_NVCC} ${PTXEMU_CUDA_INCLUDE})
