if(NOT LLVM_FOUND)
  return()
endif()
ptxemu_test(jit_test SOURCES forms_test.cpp random_kernel.cpp random_kernels_test.cpp
  LIBRARIES ptxemu_kernel_runner ptxemu_probe)
