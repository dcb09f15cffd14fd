ptxemu_command_test(driver/builds builds_test.py ${PTXEMU_CUDA_INCLUDE})
ptxemu_command_test(driver/binaries binaries_test.py)
