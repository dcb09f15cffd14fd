target_sources(ptxemu_isa PRIVATE
  clusters.cpp
  copies.cpp
  issue.cpp
  mbarriers.cpp
  reductions.cpp
  tensor_copies.cpp
)
target_link_libraries(ptxemu_isa PRIVATE ptxemu_tma)
