target_sources(ptxemu PRIVATE diff_page.cpp illustrate.cpp pictures.cpp)
