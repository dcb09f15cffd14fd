ptxemu_test(gpu_elements_test SOURCES elements_test.cpp LIBRARIES ptxemu_gpu)

# gpu_test.py is not here, since it needs a GPU: see `make test-gpu`.
ptxemu_command_test(gpu/diff diff_test.py)
ptxemu_command_test(gpu/models models_test.py)
