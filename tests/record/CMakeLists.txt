ptxemu_test(record_test SOURCES record_test.cpp LIBRARIES ptxemu_record ptxemu_emulator)

# One test, so that its cases share what nvcc compiles.
add_test(NAME record/commands
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/commands_test.py $<TARGET_FILE:ptxemu> ${PTXEMU_NVCC})
