# Most of the time to compile or lint a file goes on headers that its neighbours share. So the files that a target has
# in one folder are compiled as one, and their private names must differ.

# A library of every source file in the current folder and below it, or of those that some patterns match.
function(ptxemu_library target)
  if(ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(${target} STATIC ${sources})
endfunction()

# For files that cannot be compiled with others. A file with options of its own never is.
function(ptxemu_compile_alone target)
  set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

function(ptxemu_group_by_folder target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(home ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
endfunction()

# Call it once the folder and those below it have all their targets.
function(ptxemu_group_sources folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    ptxemu_group_by_folder(${target})
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    ptxemu_group_sources(${child})
  endforeach()
endfunction()
