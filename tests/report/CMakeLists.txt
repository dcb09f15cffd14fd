ptxemu_test(report_tests
  SOURCES formats_test.cpp journal_test.cpp
  LIBRARIES ptxemu_report nlohmann_json::nlohmann_json)
# The tests look up the lines of their own code.
set_source_files_properties(journal_test.cpp PROPERTIES COMPILE_OPTIONS -g1)
