file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
list(FILTER sources EXCLUDE REGEX "/(fit_sfu|gpu)/[^/]*$|/(npy|entry_points).cpp$")  # those are in other targets
add_executable(ptxemu ${sources} gpu/on_device.cpp)
target_compile_options(ptxemu PRIVATE ${PTXEMU_COLD_CODE})
target_link_libraries(ptxemu PRIVATE ptxemu_runtime ptxemu_way_in ptxemu_accuracy ptxemu_gpu ptxemu_npy
  ptxemu_entry_points Boost::program_options nlohmann_json::nlohmann_json)
add_dependencies(ptxemu faces ptxemu-preload)

add_library(ptxemu_npy STATIC offline/npy.cpp)
target_compile_options(ptxemu_npy PRIVATE ${PTXEMU_COLD_CODE})
target_link_libraries(ptxemu_npy PUBLIC ptxemu_frontend)

add_subdirectory(fit_sfu)
add_subdirectory(gpu)
add_subdirectory(inspect)

# Each has its own kUsage and run().
file(GLOB commands commands/*.cpp)
ptxemu_compile_alone(ptxemu ${commands})
