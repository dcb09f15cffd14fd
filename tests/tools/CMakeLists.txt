ptxemu_command_test(tools/run run_test.py ${PTXEMU_CUDA_INCLUDE})
ptxemu_command_test(tools/children children_test.py)
ptxemu_command_test(tools/endings endings_test.py)
ptxemu_command_test(tools/outputs outputs_test.py)
