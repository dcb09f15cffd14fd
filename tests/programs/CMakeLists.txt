# Every .cu file below here is a test. They are compiled when they run, so `make` does not wait for nvcc.
file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu)
foreach(program IN LISTS programs)
  cmake_path(REMOVE_EXTENSION program OUTPUT_VARIABLE name)
  add_test(NAME programs/${name}
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_program.py
      --ptxemu $<TARGET_FILE:ptxemu> --nvcc ${PTXEMU_NVCC} --cache ${CMAKE_CURRENT_BINARY_DIR}/compiled
      ${CMAKE_CURRENT_SOURCE_DIR}/${program})
  # A toolkit need not have a libcuda to link against.
  set_tests_properties(programs/${name} PROPERTIES ENVIRONMENT LIBRARY_PATH=$<TARGET_FILE_DIR:cuda>)
endforeach()
