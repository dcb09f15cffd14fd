ptxemu_command_test(tools/run run_test.py ${PTXEMU_CUDA_INCLUDE})
