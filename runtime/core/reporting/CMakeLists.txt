target_sources(ptxemu_runtime PRIVATE crash_handler.cpp finding_log.cpp recording.cpp reporter.cpp)
