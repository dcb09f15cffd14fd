set(name_pattern "^([A-Za-z0-9_]+)")
generate_list(only_cudart_12.inc ${PROJECT_SOURCE_DIR}/runtime/cudart/entry_points_12.txt
  ${name_pattern} "ENTRY_POINT(\\1)")
generate_per_thread_list(runtime_per_thread.inc ${PROJECT_SOURCE_DIR}/runtime/cudart/entry_points.txt)
generate_per_thread_list(cudart_12_per_thread.inc ${PROJECT_SOURCE_DIR}/runtime/cudart/entry_points_12.txt)
file(CONFIGURE OUTPUT cudart_12.inc CONTENT "#include \"entry_points.inc\"\n#include \"only_cudart_12.inc\"\n")
generate_list(driver.inc ${PROJECT_SOURCE_DIR}/runtime/driver/entry_points.txt ${name_pattern} "ENTRY_POINT(\\1)")
target_sources(ptxemu-core PRIVATE runtime_entry_points.cpp)
target_include_directories(ptxemu-core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

function(add_face target entry_points implementation)
  add_library(${target} SHARED face.cpp)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(${target} PRIVATE ENTRY_POINTS="${entry_points}" ${ARGN})
  target_compile_options(${target} PRIVATE -O0 -fno-stack-protector)
  target_link_libraries(${target} PRIVATE ${implementation})
  target_link_options(${target} PRIVATE LINKER:--as-needed,--no-undefined,-z,nodelete)
  add_dependencies(faces ${target})
endfunction()

add_custom_target(faces)

# The runtime's symbols have its soname as their version.
add_face(cudart entry_points.inc ptxemu-core CUDA_MAJOR=13)
set_target_properties(cudart PROPERTIES SOVERSION 13)
target_link_options(cudart PRIVATE LINKER:--default-symver)

add_face(cudart12 cudart_12.inc ptxemu-core CUDA_MAJOR=12)
set_target_properties(cudart12 PROPERTIES OUTPUT_NAME cudart SUFFIX .so.12)
target_link_options(cudart12 PRIVATE LINKER:--default-symver)

# In a folder of its own, which only `ptxemu run` puts on a program's path: ptxemu itself needs NVIDIA's.
add_face(cuda driver.inc ptxemu-core CUDA_MAJOR=13)
set_target_properties(cuda PROPERTIES SOVERSION 1 BUILD_RPATH $ORIGIN/..
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/driver)

# A stand-in for each of a library's versions, the newest first. Their folder is likewise only on a program's path.
function(add_stand_ins library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "UNVERSIONED" "" "")
  generate_list(${library}.inc ${PROJECT_SOURCE_DIR}/runtime/libraries/names/${library}.txt
    ${name_pattern} "ENTRY_POINT(\\1)")
  file(APPEND ${library_functions}.new "#include \"${library}.inc\"\n")
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/stand-ins)
  foreach(version IN LISTS arg_UNPARSED_ARGUMENTS)
    add_face(${library}-${version} ${library}.inc ptxemu-libraries)
    set_target_properties(${library}-${version} PROPERTIES OUTPUT_NAME ${library} SUFFIX .so.${version}
      BUILD_RPATH $ORIGIN/.. LIBRARY_OUTPUT_DIRECTORY ${folder})
    if(NOT arg_UNVERSIONED)
      target_link_options(${library}-${version} PRIVATE LINKER:--default-symver)
    endif()
  endforeach()
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK lib${library}.so.${ARGV1} ${folder}/lib${library}.so SYMBOLIC)
endfunction()

set(library_functions ${CMAKE_CURRENT_BINARY_DIR}/library_functions.inc)
file(WRITE ${library_functions}.new "")
add_stand_ins(cublas 13 12)
add_stand_ins(cublasLt 13 12)
add_stand_ins(cufft 12 11)
add_stand_ins(curand 10)
add_stand_ins(cusolver 12 11)
add_stand_ins(cusparse 12)
add_stand_ins(cudnn 9)
add_stand_ins(nccl 2 UNVERSIONED)
add_stand_ins(nvidia-ml 1 UNVERSIONED)
file(COPY_FILE ${library_functions}.new ${library_functions} ONLY_IF_DIFFERENT)
