add_library(ptxemu_texture STATIC
  block_compression.cpp
  cube.cpp
  filter.cpp
  format.cpp
  level_of_detail.cpp
  sampler.cpp
  surface.cpp)
target_link_libraries(ptxemu_texture PUBLIC ptxemu_numerics)
