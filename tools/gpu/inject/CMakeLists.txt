# CUPTI itself is loaded at run time, and only on a machine with a GPU.
find_path(PTXEMU_CUPTI_INCLUDE cupti.h HINTS ${PTXEMU_CUDA_INCLUDE} ${PTXEMU_CUDA_INCLUDE}/../extras/CUPTI/include
  ${PTXEMU_CUDA_INCLUDE}/../../../extras/CUPTI/include)
if(NOT PTXEMU_CUPTI_INCLUDE)
  message(WARNING "cupti.h was not found: `ptxemu run --on device` will not work")
  return()
endif()
find_path(PTXEMU_CUPTI_FOLDER libcupti.so.13 HINTS ${PTXEMU_CUPTI_INCLUDE}/../lib64 ${PTXEMU_CUPTI_INCLUDE}/../lib)

add_library(ptxemu-inject MODULE callbacks.cpp device_capturer.cpp live_memory.cpp loaded_code.cpp)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/inject.map)
set_target_properties(ptxemu-inject PROPERTIES LINK_DEPENDS ${version_script})
target_include_directories(ptxemu-inject SYSTEM PRIVATE ${PTXEMU_CUPTI_INCLUDE})
target_compile_definitions(ptxemu-inject PRIVATE PTXEMU_CUPTI_FOLDER="${PTXEMU_CUPTI_FOLDER}")
target_link_libraries(ptxemu-inject PRIVATE ptxemu_driver ptxemu_runtime)
target_link_options(ptxemu-inject PRIVATE LINKER:--version-script=${version_script},--no-undefined,-z,nodelete)
add_dependencies(ptxemu ptxemu-inject)
