add_executable(coverage_page coverage_page.cpp)
set_target_properties(coverage_page PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_options(coverage_page PRIVATE -O0)
target_link_libraries(coverage_page PRIVATE ptxemu_emulator ptxemu_entry_points ptxemu_frontend_harness)

set(page ${PROJECT_SOURCE_DIR}/docs/coverage.md)
add_test(NAME docs/coverage COMMAND coverage_page check ${page})
add_custom_target(coverage-page COMMAND coverage_page write ${page} VERBATIM)
