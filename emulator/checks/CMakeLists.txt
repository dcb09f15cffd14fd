ptxemu_library(ptxemu_checks *.cpp)
target_link_libraries(ptxemu_checks PUBLIC ptxemu_machine)
add_subdirectory(race)
# Findings are rare, and this halves the time to build them.
target_compile_options(ptxemu_checks PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
