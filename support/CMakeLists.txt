add_library(ptxemu_support STATIC
  elf_file.cpp files.cpp open_file.cpp out_of_memory.cpp progress.cpp result.cpp sources.cpp text.cpp)
target_link_libraries(ptxemu_support PUBLIC fmt::fmt ${CMAKE_DL_LIBS})

# Apart, so that the preloaded library does without Boost.
add_library(ptxemu_options STATIC man_page.cpp options.cpp)
target_compile_options(ptxemu_options PRIVATE ${PTXEMU_COLD_CODE})
target_link_libraries(ptxemu_options PUBLIC ptxemu_support Boost::program_options)

# For those who have a compiler do some work.
add_library(ptxemu_compilers STATIC cache_folder.cpp unseen_process.cpp)
target_link_libraries(ptxemu_compilers PUBLIC ptxemu_support PRIVATE PkgConfig::xxhash)
