add_library(ptxemu_numerics STATIC arithmetic.cpp compare.cpp convert.cpp real.cpp tensor.cpp)
