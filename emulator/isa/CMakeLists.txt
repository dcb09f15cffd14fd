ptxemu_library(ptxemu_isa)
target_link_libraries(ptxemu_isa PUBLIC ptxemu_machine PRIVATE ptxemu_numerics ptxemu_texture ptxemu_tma)

# Handlers are plain loops over 32 lanes, which the compiler must vectorise and unroll.
target_compile_options(ptxemu_isa PRIVATE
  $<$<NOT:$<CONFIG:Debug,None>>:-O3> -fno-math-errno -fno-trapping-math -mprefer-vector-width=512)
# Each file has a table of the same name.
set_target_properties(ptxemu_isa PROPERTIES UNITY_BUILD OFF)
