ptxemu_test(hostile_test SOURCES hostile_test.cpp LIBRARIES ptxemu_readers)

# Seeds that nvcc 13.0 compiles rightly: see docs/numerics.md.
add_test(NAME fuzz/against_host
  COMMAND Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/fuzz/against_host.py --count 60 --per-file 60 --jobs 1
    --ptxemu $<TARGET_FILE:ptxemu> --nvcc ${PTXEMU_NVCC})
