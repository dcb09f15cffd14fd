cmake_minimum_required(VERSION 3.22)
project(ptxemu VERSION 0.1.0 DESCRIPTION "A CPU emulator for NVIDIA's PTX" LANGUAGES C CXX)

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/unity.cmake)

add_subdirectory(support)
add_subdirectory(frontend)
add_subdirectory(emulator)
add_subdirectory(report)
add_subdirectory(runtime)
add_subdirectory(tools)
add_subdirectory(api)
add_subdirectory(packaging)

if(PTXEMU_TESTS)
  enable_testing()
  add_subdirectory(fuzz/readers)
  add_subdirectory(tests)
endif()

ptxemu_group_sources(${PROJECT_SOURCE_DIR})
