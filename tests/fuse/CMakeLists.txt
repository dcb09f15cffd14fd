ptxemu_test(fuse_test SOURCES pass_test.cpp rewrite.cpp rules_test.cpp LIBRARIES ptxemu_frontend ptxemu_numerics fmt::fmt)

# The math library, a kernel for each rule and a few random ones, against what an H100 printed. Another nvcc
# writes other PTX for the same source, which the recordings say nothing about.
execute_process(COMMAND ${PTXEMU_NVCC} --version OUTPUT_VARIABLE nvcc_version)
if(NOT nvcc_version MATCHES "release 13\\.0,")
  message(STATUS "The recorded fusion test needs nvcc 13.0, and is left out")
  return()
endif()
set(fuzz Python3::Interpreter -B ${PROJECT_SOURCE_DIR}/fuzz/fuzz.py)
add_test(NAME fuse/generate COMMAND ${fuzz} generate batch --seed 500000 --count 48 --fixed)
set_tests_properties(fuse/generate PROPERTIES FIXTURES_SETUP fuse_batch)
foreach(engine interpreter jit)
  add_test(NAME fuse/recorded/${engine} COMMAND ${fuzz} compare batch --ptxemu $<TARGET_FILE:ptxemu>
    --nvcc ${PTXEMU_NVCC} --recordings ${CMAKE_CURRENT_SOURCE_DIR}/h100 --engine ${engine})
  set_tests_properties(fuse/recorded/${engine} PROPERTIES FIXTURES_REQUIRED fuse_batch RESOURCE_LOCK fuse_batch)
endforeach()
