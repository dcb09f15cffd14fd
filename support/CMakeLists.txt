add_library(ptxemu_support STATIC elf_file.cpp files.cpp open_file.cpp progress.cpp result.cpp text.cpp)
target_link_libraries(ptxemu_support PUBLIC fmt::fmt ${CMAKE_DL_LIBS})
