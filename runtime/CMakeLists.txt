add_compile_options(${PTXEMU_COLD_CODE})

# Writes a file of macro calls, one for each line of `source` that `pattern` matches.
function(generate_list output source pattern replacement)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} lines REGEX "${pattern}")
  list(TRANSFORM lines REPLACE "${pattern}.*" "${replacement}")
  list(JOIN lines "\n" text)
  file(CONFIGURE OUTPUT ${output} CONTENT "${text}\n")
endfunction()

function(generate_per_thread_list output source)
  generate_list(${output} ${source} "^([A-Za-z0-9_]+)(_ptds|_ptsz)$" "PER_THREAD(\\1, \\2)")
endfunction()

generate_list(cuda_errors.inc ${PTXEMU_CUDA_INCLUDE}/driver_types.h
  "^ *(cudaSuccess|cudaError[A-Za-z0-9]+) *= *([0-9]+)" "CUDA_ERROR(\\1, \\2)")
generate_list(driver_errors.inc ${PTXEMU_CUDA_INCLUDE}/cuda.h
  "^ *(CUDA_SUCCESS|CUDA_ERROR_[A-Z0-9_]+) *= *([0-9]+)" "DRIVER_ERROR(\\1, \\2)")
generate_list(entry_points.inc ${CMAKE_CURRENT_SOURCE_DIR}/cudart/entry_points.txt
  "^([A-Za-z0-9_]+)" "ENTRY_POINT(\\1)")
include_directories(${CMAKE_CURRENT_BINARY_DIR})

add_library(ptxemu_run_options STATIC run_options.cpp stopping.cpp)
target_link_libraries(ptxemu_run_options PUBLIC ptxemu_options ptxemu_report ptxemu_session)

ptxemu_library(ptxemu_runtime core/*.cpp core/*/*.cpp)
target_link_libraries(ptxemu_runtime PUBLIC ptxemu_run_options ptxemu_texture ptxemu_way_in Threads::Threads
  PRIVATE ptxemu_compilers)

# Both APIs and all below them. The libraries that programs ask for only jump here: see faces/.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS cudart/*.cpp)
add_library(ptxemu-core SHARED ${sources})
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/faces/core.map)
set_target_properties(ptxemu-core PROPERTIES LINK_DEPENDS ${version_script})
target_link_libraries(ptxemu-core PRIVATE ptxemu_runtime ptxemu_cuda_headers Boost::headers)
target_link_options(ptxemu-core PRIVATE
  LINKER:--version-script=${version_script},-Bsymbolic,--no-undefined,-z,nodelete,--wrap=__cxa_atexit)
# It declares every entry point without its parameters.
ptxemu_compile_alone(ptxemu-core cudart/stubs.cpp)

add_subdirectory(driver)
add_subdirectory(libraries)
add_subdirectory(faces)
add_subdirectory(preload)
