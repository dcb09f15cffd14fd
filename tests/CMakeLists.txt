find_package(GTest REQUIRED)
include(GoogleTest)
set(PTXEMU_TEST_PYTHON ${PROJECT_SOURCE_DIR}/.frameworks/bin/python CACHE FILEPATH "One that has tests/python/requirements.txt")

# ptxemu_test(NAME SOURCES ... LIBRARIES ...): one GoogleTest program. TEST_DATA is its source folder.
function(ptxemu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  # Test bodies are slow to optimise and quick to run.
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

# ptxemu_command_test(NAME SCRIPT [ARGS...]): a script that imports commands.py. It is one test, so that its cases
# share what nvcc compiles.
function(ptxemu_command_test name script)
  add_test(NAME ${name}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:ptxemu> ${PTXEMU_NVCC} ${ARGN})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests:${PROJECT_SOURCE_DIR}/.numpy;PYTHONDONTWRITEBYTECODE=1")
endfunction()

ptxemu_command_test(accuracy/commands accuracy/accuracy_test.py)
ptxemu_command_test(api/answers api/api_test.py)
ptxemu_command_test(bad_input/commands bad_input/bad_input_test.py)
ptxemu_command_test(capture/advice capture/advice_test.py)
ptxemu_command_test(capture/agreement capture/agreement_test.py)
ptxemu_command_test(capture/commands capture/capture_test.py)
ptxemu_command_test(debug/commands debug/debug_test.py)
ptxemu_command_test(faults/commands faults/faults_test.py)
ptxemu_command_test(faults/waits faults/waits_test.py)
ptxemu_command_test(inspect/commands inspect/inspect_test.py)
ptxemu_command_test(install/examples install/install_test.py ${CMAKE_COMMAND})
ptxemu_command_test(jit/tiers jit/tiers_test.py)
ptxemu_command_test(launch/commands launch/launch_test.py)
ptxemu_command_test(libraries/commands libraries/libraries_test.py)
ptxemu_command_test(libraries/recorded libraries/recorded_test.py)
ptxemu_command_test(matrix/findings matrix/matrix_test.py)
ptxemu_command_test(page/browser page/page_test.py)
foreach(part Recordings Cases Example Interpreter Wheel)
  ptxemu_command_test(python/${part} python/python_test.py ${PTXEMU_TEST_PYTHON} ${CMAKE_COMMAND} ${part})
endforeach()
ptxemu_command_test(runtime/io runtime/io_test.py)
ptxemu_command_test(shards/commands shards/shards_test.py)
ptxemu_command_test(triton/kernels triton/triton_test.py)
ptxemu_command_test(tutorial/commands tutorial/tutorial_test.py)

add_test(NAME layers COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)

add_subdirectory(frontend)
add_subdirectory(coverage)
add_subdirectory(numerics)
add_subdirectory(isa)
add_subdirectory(fuse)
add_subdirectory(fuzz)
add_subdirectory(emulator)
add_subdirectory(jit)
add_subdirectory(gpu)
add_subdirectory(record)
add_subdirectory(report)
add_subdirectory(runtime)
add_subdirectory(driver)
add_subdirectory(tools)
add_subdirectory(programs)
add_subdirectory(race)
add_subdirectory(library)

# Only the bits count here, not the times.
add_test(NAME workloads
  COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/measure.py $<TARGET_FILE:ptxemu>
    --nvcc ${PTXEMU_NVCC} --runs 1 --threads 2)

# The tests compile these as a user would. They are named here so that the linter knows their flags.
add_library(ptxemu_user_code OBJECT EXCLUDE_FROM_ALL
  driver/jit.cpp ../examples/check/cancellation.cpp ../examples/project/smooth_test.cpp)
target_include_directories(ptxemu_user_code PRIVATE ${PROJECT_SOURCE_DIR}/api)
target_link_libraries(ptxemu_user_code PRIVATE ptxemu_cuda_headers)
