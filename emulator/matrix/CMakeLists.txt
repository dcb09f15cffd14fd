add_library(ptxemu_matrix STATIC forms.cpp operation.cpp)
target_link_libraries(ptxemu_matrix PUBLIC ptxemu_frontend)
