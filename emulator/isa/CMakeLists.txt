add_library(ptxemu_isa STATIC
  approximate.cpp
  atomic.cpp
  bits.cpp
  collective.cpp
  comparison.cpp
  control.cpp
  conversion.cpp
  conversion_vectors.cpp
  float_arithmetic.cpp
  float_comparison.cpp
  float_vectors.cpp
  floats.cpp
  half_vectors.cpp
  image_access.cpp
  indexing.cpp
  integer.cpp
  lanewise.cpp
  memory.cpp
  movement.cpp
  print_format.cpp
  selection.cpp
  caller.cpp
  device_runtime.cpp
  system_calls.cpp
  surface.cpp
  texture.cpp
  video.cpp
)
add_subdirectory(matrix)
target_link_libraries(ptxemu_isa PUBLIC ptxemu_machine PRIVATE ptxemu_numerics ptxemu_texture)
add_subdirectory(async)

# Handlers are plain loops over 32 lanes, which the compiler must vectorise and unroll.
target_compile_options(ptxemu_isa PRIVATE
  $<$<NOT:$<CONFIG:Debug,None>>:-O3> -fno-math-errno -fno-trapping-math -mprefer-vector-width=512)
# Each file has a table of the same name.
set_target_properties(ptxemu_isa PROPERTIES UNITY_BUILD OFF)
