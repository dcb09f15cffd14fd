ptxemu_test(record_test SOURCES record_test.cpp LIBRARIES ptxemu_replay)
ptxemu_command_test(record/commands commands_test.py)
ptxemu_command_test(record/family family_test.py)
ptxemu_command_test(record/queries queries_test.py)
