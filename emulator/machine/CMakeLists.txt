ptxemu_library(ptxemu_machine)
target_link_libraries(ptxemu_machine PUBLIC ptxemu_ir Threads::Threads)
# Warp::run inlines all that it can see.
ptxemu_compile_alone(ptxemu_machine exec/warp.cpp)
# Their scans for NaNs need the vectoriser.
set_source_files_properties(library/non_finite.cpp library/tensor_causes.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
