# The math library, as each kind of build inlines or calls it.
set(flags_lineinfo -lineinfo)
set(flags_plain "")
set(flags_fast -lineinfo --use_fast_math)
set(flags_debug -G)
foreach(build lineinfo plain fast debug)
  add_custom_command(OUTPUT math_domains.${build}.ptx
    COMMAND ${PTXEMU_NVCC} -arch=sm_90 -ptx ${flags_${build}} ${CMAKE_CURRENT_SOURCE_DIR}/math_domains.cu
      -o math_domains.${build}.ptx
    DEPENDS math_domains.cu)
  list(APPEND compiled_ptx math_domains.${build}.ptx)
endforeach()

add_library(ptxemu_kernel_runner STATIC kernel_runner.cpp)
target_compile_options(ptxemu_kernel_runner PRIVATE -O0)
target_link_libraries(ptxemu_kernel_runner PUBLIC ptxemu_session)

add_library(ptxemu_random_kernels STATIC random_comparison.cpp random_kernel.cpp)
target_compile_options(ptxemu_random_kernels PRIVATE -O0)
target_link_libraries(ptxemu_random_kernels PUBLIC ptxemu_kernel_runner GTest::gtest)

ptxemu_test(emulator_test
  SOURCES access_patterns_test.cpp ir_test.cpp kernels_test.cpp listeners_test.cpp math_domains_test.cpp
    memory_test.cpp peers_test.cpp repeatability_test.cpp shortcuts_test.cpp ${compiled_ptx}
  LIBRARIES ptxemu_random_kernels)
target_compile_definitions(emulator_test PRIVATE COMPILED_PTX="${CMAKE_CURRENT_BINARY_DIR}")
