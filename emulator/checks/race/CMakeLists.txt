# Unlike the other checks, this one is at work for every access, so most of it is optimised fully.
set(cold explain.cpp program_accesses.cpp reporter.cpp roles.cpp)
file(GLOB hot CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM hot ${cold})
add_library(ptxemu_race OBJECT ${hot})
target_link_libraries(ptxemu_race PRIVATE ptxemu_machine PkgConfig::lz4)
target_link_libraries(ptxemu_checks PRIVATE PkgConfig::lz4)
target_sources(ptxemu_checks PRIVATE $<TARGET_OBJECTS:ptxemu_race> ${cold})
