# An entry point is implemented if the core has a strong definition of it; the rest are stubs.
set(implemented ${CMAKE_CURRENT_BINARY_DIR}/implemented.inc)
add_custom_command(OUTPUT ${implemented}
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=$<TARGET_OBJECTS:ptxemu-core>;$<TARGET_OBJECTS:ptxemu-libraries>"
    -DOUTPUT=${implemented}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/list_implemented.cmake
  DEPENDS ptxemu-core ptxemu-libraries list_implemented.cmake
  VERBATIM)

add_library(ptxemu_entry_points STATIC entry_points.cpp ${implemented})
target_include_directories(ptxemu_entry_points PRIVATE ${CMAKE_CURRENT_BINARY_DIR}
  ${PROJECT_BINARY_DIR}/runtime ${PROJECT_BINARY_DIR}/runtime/faces)
target_compile_options(ptxemu_entry_points PRIVATE ${PTXEMU_COLD_CODE})
