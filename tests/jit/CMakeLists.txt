if(NOT LLVM_FOUND)
  return()
endif()
ptxemu_test(jit_test SOURCES forms_test.cpp random_kernels_test.cpp
  LIBRARIES ptxemu_random_kernels ptxemu_probe)
