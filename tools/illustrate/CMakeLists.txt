target_sources(ptxemu PRIVATE diff_page.cpp hits.cpp illustrate.cpp pictures.cpp race_hits.cpp survey.cpp)
