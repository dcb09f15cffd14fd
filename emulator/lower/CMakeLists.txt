add_library(ptxemu_lower STATIC
  anchors.cpp
  block_order.cpp
  constants.cpp
  definitions.cpp
  instruction.cpp
  layout.cpp
  link.cpp
  lower.cpp
  math_library.cpp
  matrix.cpp
  operands.cpp
  ordering.cpp
  routine.cpp
  shortcuts.cpp
  slots.cpp
  strides.cpp
  traits.cpp
)
target_link_libraries(ptxemu_lower PUBLIC ptxemu_isa PRIVATE ptxemu_fuse)
