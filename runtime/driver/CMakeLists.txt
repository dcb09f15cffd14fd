generate_list(driver_functions.inc ${CMAKE_CURRENT_SOURCE_DIR}/entry_points.txt
  "^(cu[A-Za-z0-9]+(_v[0-9])?)$" "ENTRY_POINT(\\1)")
generate_per_thread_list(driver_per_thread.inc ${CMAKE_CURRENT_SOURCE_DIR}/entry_points.txt)
generate_list(driver_versions.inc ${PTXEMU_CUDA_INCLUDE}/cudaTypedefs.h
  "^.*CUDAAPI \\*PFN_(cu[A-Za-z0-9]+)_v([0-9]+)\\)" "VERSION(\\1, \\2)")
target_include_directories(ptxemu-core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(ptxemu-core PRIVATE ${sources})
# These declare the functions in other ways than cuda.h does by default.
ptxemu_compile_alone(ptxemu-core entry_points.cpp older.cpp)
target_link_libraries(ptxemu-core PRIVATE ptxemu_tma)
