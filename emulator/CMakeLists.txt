add_subdirectory(numerics)
add_subdirectory(machine)
add_subdirectory(isa)
add_subdirectory(fuse)
add_subdirectory(lower)
add_subdirectory(checks)

add_library(ptxemu_emulator STATIC emulator.cpp)
target_link_libraries(ptxemu_emulator PUBLIC ptxemu_lower ptxemu_checks PRIVATE ptxemu_fuse)
