# A maintainer's tool: its output is kept in the tree, so it is not among the commands in bin/.
add_executable(fit_sfu fit.cpp main.cpp)
set_target_properties(fit_sfu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fit_sfu PRIVATE fmt::fmt)
