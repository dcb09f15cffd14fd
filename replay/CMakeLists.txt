ptxemu_library(ptxemu_replay)
target_link_libraries(ptxemu_replay PUBLIC ptxemu_report ptxemu_session PRIVATE Boost::headers)
