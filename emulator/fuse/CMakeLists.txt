add_library(ptxemu_fuse STATIC
  choice.cpp
  constants.cpp
  contract.cpp
  control_flow.cpp
  division.cpp
  editor.cpp
  fuse.cpp
  loops.cpp
  operand_order.cpp
  products.cpp
  regions.cpp
  simplify.cpp
  unroll.cpp
  values.cpp)
target_link_libraries(ptxemu_fuse PUBLIC ptxemu_frontend PRIVATE ptxemu_numerics)
