# Unlike the other checks, this one is at work for every access, so it is optimised fully.
add_library(ptxemu_race OBJECT
  accessors.cpp
  clock.cpp
  comparison.cpp
  detector.cpp
  history.cpp
  knowledge.cpp
  order.cpp
  race_check.cpp
  signals.cpp
  viewpoint.cpp
)
target_link_libraries(ptxemu_race PRIVATE ptxemu_machine PkgConfig::lz4)
target_link_libraries(ptxemu_checks PRIVATE PkgConfig::lz4)
target_sources(ptxemu_checks PRIVATE $<TARGET_OBJECTS:ptxemu_race> explain.cpp roles.cpp survey.cpp witness.cpp)
