ptxemu_library(ptxemu_report *.cpp)
target_compile_options(ptxemu_report PRIVATE ${PTXEMU_COLD_CODE})
target_compile_definitions(ptxemu_report PUBLIC PTXEMU_VERSION="${PROJECT_VERSION}")
target_link_libraries(ptxemu_report PUBLIC ptxemu_checks ptxemu_frontend PRIVATE nlohmann_json::nlohmann_json)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS default.supp)
file(READ default.supp suppressions)
configure_file(default_suppressions.h.in ${PROJECT_BINARY_DIR}/generated/report/default_suppressions.h @ONLY)
target_include_directories(ptxemu_report PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_subdirectory(page)

if(LLVM_FOUND)
  add_library(ptxemu-symbolizer MODULE symbolizer/dwarf.cpp symbolizer/plugin.cpp)
  target_include_directories(ptxemu-symbolizer SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_compile_options(ptxemu-symbolizer PRIVATE ${PTXEMU_COLD_CODE})
  set_target_properties(ptxemu-symbolizer PROPERTIES CXX_STANDARD 17)  # LLVM 14's headers are not C++20
  # LLVM's archives, where there are any: the whole shared library is slow to load, and may be absent later.
  if(TARGET LLVMSymbolize)
    target_link_libraries(ptxemu-symbolizer PRIVATE LLVMSymbolize)
  else()
    target_link_libraries(ptxemu-symbolizer PRIVATE LLVM)
  endif()
  target_link_options(ptxemu-symbolizer PRIVATE LINKER:--exclude-libs=ALL,--gc-sections,--as-needed)
  add_dependencies(ptxemu_report ptxemu-symbolizer)
endif()
