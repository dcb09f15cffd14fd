ptxemu_test(race_test SOURCES clock_test.cpp survey_test.cpp LIBRARIES ptxemu_kernel_runner)
if(LLVM_FOUND)
  target_compile_definitions(race_test PRIVATE PTXEMU_HAS_JIT)
endif()

# The cases are compiled when they run, so `make` does not wait for nvcc.
foreach(build IN ITEMS "optimised;-lineinfo" "unoptimised;-G")
  list(POP_FRONT build name)
  add_test(NAME race/compile_${name}
    COMMAND ${PTXEMU_NVCC} -w -arch=compute_90 ${build} ${CMAKE_CURRENT_SOURCE_DIR}/cases.cu -o ${name})
  set_tests_properties(race/compile_${name} PROPERTIES FIXTURES_SETUP race_cases)
endforeach()
add_test(NAME race/cases
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cases_test.py $<TARGET_FILE:ptxemu>
    ${CMAKE_CURRENT_BINARY_DIR}/optimised ${CMAKE_CURRENT_BINARY_DIR}/unoptimised)
set_tests_properties(race/cases PROPERTIES FIXTURES_REQUIRED race_cases)
