add_compile_options(${PTXEMU_COLD_CODE})

add_library(ptxemu_driver STATIC device/driver.cpp device/faults.cpp)
target_link_libraries(ptxemu_driver PUBLIC ptxemu_cuda_headers ptxemu_support ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp device/*.cpp diff/*.cpp instrument/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(driver|faults|on_device).cpp$")
add_library(ptxemu_gpu STATIC ${sources})
target_link_libraries(ptxemu_gpu PUBLIC ptxemu_driver ptxemu_replay ptxemu_report
  PRIVATE nlohmann_json::nlohmann_json)

add_subdirectory(inject)
