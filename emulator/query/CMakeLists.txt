add_library(ptxemu_query STATIC
  capture_trace.cpp
  child_batch.cpp
  dataflow.cpp
  datum.cpp
  elements.cpp
  family.cpp
  folding.cpp
  objects.cpp
  origins.cpp
  retracer.cpp
  rewind.cpp
  search.cpp
  slicer.cpp
  spool.cpp
  stats.cpp
  walk.cpp
  wants.cpp
  why.cpp
)
target_link_libraries(ptxemu_query PUBLIC ptxemu_record PRIVATE ptxemu_capture)
