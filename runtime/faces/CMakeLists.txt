set(name_pattern "^([A-Za-z0-9_]+)")
generate_list(only_cudart_12.inc ${PROJECT_SOURCE_DIR}/runtime/cudart/entry_points_12.txt
  ${name_pattern} "ENTRY_POINT(\\1)")
generate_per_thread_list(runtime_per_thread.inc ${PROJECT_SOURCE_DIR}/runtime/cudart/entry_points.txt)
generate_per_thread_list(cudart_12_per_thread.inc ${PROJECT_SOURCE_DIR}/runtime/cudart/entry_points_12.txt)
file(CONFIGURE OUTPUT cudart_12.inc CONTENT "#include \"entry_points.inc\"\n#include \"only_cudart_12.inc\"\n")
generate_list(driver.inc ${PROJECT_SOURCE_DIR}/runtime/driver/entry_points.txt ${name_pattern} "ENTRY_POINT(\\1)")
target_sources(ptxemu-core PRIVATE runtime_entry_points.cpp)
target_include_directories(ptxemu-core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

function(add_face target entry_points cuda_major)
  add_library(${target} SHARED face.cpp)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(${target} PRIVATE ENTRY_POINTS="${entry_points}" CUDA_MAJOR=${cuda_major})
  target_compile_options(${target} PRIVATE -O0 -fno-stack-protector)
  target_link_libraries(${target} PRIVATE ptxemu-core)
  target_link_options(${target} PRIVATE LINKER:--as-needed,--no-undefined,-z,nodelete)
endfunction()

# The runtime's symbols have its soname as their version.
add_face(cudart entry_points.inc 13)
set_target_properties(cudart PROPERTIES SOVERSION 13)
target_link_options(cudart PRIVATE LINKER:--default-symver)

add_face(cudart12 cudart_12.inc 12)
set_target_properties(cudart12 PROPERTIES OUTPUT_NAME cudart SUFFIX .so.12)
target_link_options(cudart12 PRIVATE LINKER:--default-symver)

# In a folder of its own, which only `ptxemu run` puts on a program's path: ptxemu itself needs NVIDIA's.
add_face(cuda driver.inc 13)
set_target_properties(cuda PROPERTIES SOVERSION 1 BUILD_RPATH $ORIGIN/..
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/driver)

add_custom_target(faces)
add_dependencies(faces cudart cudart12 cuda)
