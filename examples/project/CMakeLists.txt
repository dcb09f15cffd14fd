# An ordinary CUDA project with GoogleTest and CTest, whose tests run with no GPU:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_PTXEMU_IS && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.22)
set(CMAKE_CUDA_ARCHITECTURES 90)  # machine code, and the PTX that ptxemu runs
project(smooth LANGUAGES CXX CUDA)

find_package(GTest REQUIRED)
find_package(ptxemu REQUIRED)
include(GoogleTest)
enable_testing()
add_compile_options(-g $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
set(reports ${PROJECT_BINARY_DIR}/reports)
file(MAKE_DIRECTORY ${reports})

add_library(smooth STATIC smooth.cu)
add_executable(smooth_test smooth_test.cpp)
target_link_libraries(smooth_test PRIVATE smooth GTest::gtest_main)

# Any of these three ways is enough. The first two leave the program fit for a GPU too.

# 1. One test, in place of add_test().
ptxemu_add_test(NAME whole COMMAND smooth_test OPTIONS --check all --timeout 60 --report ${reports}/whole.json)

# 2. All the tests of a target, whether add_test() or gtest_discover_tests() makes them.
ptxemu_run_tests_of(smooth_test OPTIONS --report ${reports}/case-%p.json)
gtest_discover_tests(smooth_test)

# 3. A program that is linked against ptxemu, and so runs by itself.
add_executable(linked_test smooth_test.cpp)
set_target_properties(linked_test PROPERTIES CUDA_RUNTIME_LIBRARY None)
target_link_libraries(linked_test PRIVATE smooth GTest::gtest_main ptxemu::cudart)
add_test(NAME linked COMMAND linked_test)
