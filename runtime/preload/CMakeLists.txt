add_library(ptxemu_way_in STATIC environment.cpp rebind.cpp redirect.cpp way_in.cpp)
target_link_libraries(ptxemu_way_in PUBLIC ptxemu_support)

# It is loaded into every process, so it must not bring a libstdc++ that would displace a program's own.
add_library(ptxemu-preload MODULE children.cpp preload.cpp static_child.cpp)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/preload.map)
set_target_properties(ptxemu-preload PROPERTIES LINK_DEPENDS ${version_script})
target_link_libraries(ptxemu-preload PRIVATE ptxemu_way_in)
target_link_options(ptxemu-preload PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${version_script},--as-needed,--gc-sections,--no-undefined)
if(PTXEMU_TSAN)
  # It also runs in processes that have no sanitizer, and before one has started.
  foreach(target IN ITEMS ptxemu-preload ptxemu_way_in ptxemu_support)
    target_compile_options(${target} PRIVATE -fno-sanitize=thread)
  endforeach()
  target_link_options(ptxemu-preload PRIVATE -fno-sanitize=thread)
endif()
