# All of it goes to lib/python, which `ptxemu run` puts on Python's path.
set(home ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python)

# For the stable ABI, so that one build serves every Python from 3.10 on.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_library(ptxemu-python MODULE ${sources})
target_include_directories(ptxemu-python SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
target_compile_definitions(ptxemu-python PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_link_libraries(ptxemu-python PRIVATE ptxemu-core ptxemu_report)
target_link_options(ptxemu-python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/native.map,--gc-sections,-z,nodelete)
set_target_properties(ptxemu-python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${home}/ptxemu_glue BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../..)

# Apart from the extension, since its symbols must be global.
add_library(ptxemu-blocks MODULE blocks/block_cache.cpp)
target_link_libraries(ptxemu-blocks PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(ptxemu-blocks PROPERTIES OUTPUT_NAME block_cache PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY ${home}/ptxemu_glue)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py *.typed)
foreach(script IN LISTS scripts)
  add_custom_command(OUTPUT ${home}/${script} DEPENDS ${script}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${home}/${script})
  list(APPEND copies ${home}/${script})
endforeach()
add_custom_target(ptxemu-scripts DEPENDS ${copies})
add_dependencies(ptxemu ptxemu-python ptxemu-blocks ptxemu-scripts)
