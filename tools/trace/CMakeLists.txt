target_sources(ptxemu PRIVATE
  export.cpp json_answers.cpp json_printer.cpp places.cpp slice_text.cpp stats_text.cpp text_printer.cpp)
