ptxemu_test(hostile_test SOURCES hostile_test.cpp LIBRARIES ptxemu_readers)
