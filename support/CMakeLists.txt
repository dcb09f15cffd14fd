add_library(ptxemu_support STATIC result.cpp)
target_link_libraries(ptxemu_support PUBLIC fmt::fmt)
