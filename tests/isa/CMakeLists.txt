# Optimised, unlike the tests themselves: it makes and digests millions of cases.
add_library(ptxemu_probe STATIC probe.cpp probe_runner.cpp)
target_link_libraries(ptxemu_probe PUBLIC ptxemu_emulator fmt::fmt)

ptxemu_test(isa_test SOURCES recorded_test.cpp vector_handlers_test.cpp LIBRARIES ptxemu_probe ptxemu_numerics)

# Linked by hand, against NVIDIA's runtime (see docs/numerics.md). This keeps it compiling.
add_library(ptxemu_record_forms OBJECT record.cpp)
target_link_libraries(ptxemu_record_forms PRIVATE ptxemu_cuda_headers fmt::fmt)
