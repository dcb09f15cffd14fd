add_library(ptxemu_checks STATIC
  access_check.cpp
  barrier_check.cpp
  checks.cpp
  describe.cpp
  finding.cpp
  float_check.cpp
  float_reason.cpp
  flow.cpp
  product_reason.cpp
  misuse_check.cpp
  stop_check.cpp
  suppliers.cpp
  unwritten_check.cpp
)
target_link_libraries(ptxemu_checks PUBLIC ptxemu_machine)
add_subdirectory(race)
# Findings are rare, and this halves the time to build them.
target_compile_options(ptxemu_checks PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
