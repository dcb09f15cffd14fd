# find_package(ptxemu) gives these targets and functions. docs/testing.md shows them in use.
#
#   ptxemu::ptxemu   the command
#   ptxemu::cudart   to link in place of NVIDIA's runtime
#   ptxemu::api      the C++ library, <ptxemu/ptxemu.h>
if(NOT TARGET ptxemu::ptxemu)
  file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}" _ptxemu_prefix)  # /lib may be a link to /usr/lib
  get_filename_component(_ptxemu_prefix "${_ptxemu_prefix}/../../.." ABSOLUTE)

  add_executable(ptxemu::ptxemu IMPORTED)
  set_target_properties(ptxemu::ptxemu PROPERTIES IMPORTED_LOCATION "${_ptxemu_prefix}/lib/ptxemu/bin/ptxemu")

  add_library(ptxemu::cudart SHARED IMPORTED)
  set_target_properties(ptxemu::cudart PROPERTIES
    IMPORTED_LOCATION "${_ptxemu_prefix}/lib/ptxemu/lib/libcudart.so.13"
    IMPORTED_SONAME libcudart.so.13)

  add_library(ptxemu::api SHARED IMPORTED)
  set_target_properties(ptxemu::api PROPERTIES
    IMPORTED_LOCATION "${_ptxemu_prefix}/lib/ptxemu/lib/libptxemu-api.so"
    IMPORTED_SONAME libptxemu-api.so
    INTERFACE_INCLUDE_DIRECTORIES "${_ptxemu_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_20)
  unset(_ptxemu_prefix)
endif()

# ptxemu_add_test(NAME name COMMAND program [args...] [OPTIONS options...] [WORKING_DIRECTORY folder])
# Like add_test(), but under `ptxemu run` with these options.
function(ptxemu_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;WORKING_DIRECTORY" "COMMAND;OPTIONS")
  if(NOT arg_NAME OR NOT arg_COMMAND OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "expected ptxemu_add_test(NAME name COMMAND program [args...] [OPTIONS options...])")
  endif()
  list(POP_FRONT arg_COMMAND program)
  if(TARGET "${program}")
    set(program "$<TARGET_FILE:${program}>")
  endif()
  add_test(NAME "${arg_NAME}" COMMAND ptxemu::ptxemu run ${arg_OPTIONS} -- "${program}" ${arg_COMMAND})
  if(arg_WORKING_DIRECTORY)
    set_tests_properties("${arg_NAME}" PROPERTIES WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}")
  endif()
endfunction()

# ptxemu_run_tests_of(target [OPTIONS options...])
# Puts under `ptxemu run` every test that add_test() or gtest_discover_tests() makes of the target after this.
function(ptxemu_run_tests_of target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS")
  get_target_property(command ptxemu::ptxemu IMPORTED_LOCATION)
  if(CMAKE_VERSION VERSION_LESS 3.29)
    set_property(TARGET ${target} PROPERTY CROSSCOMPILING_EMULATOR "${command}" run ${arg_OPTIONS} --)
  else()
    set_property(TARGET ${target} PROPERTY TEST_LAUNCHER "${command}" run ${arg_OPTIONS} --)
  endif()
endfunction()
