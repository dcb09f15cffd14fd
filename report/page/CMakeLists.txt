set(scripts dom.js code.js graph.js picture.js main.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS frame.html style.css ${scripts})
file(READ frame.html frame)
file(READ style.css style)
set(script "")
foreach(file ${scripts})
  file(READ ${file} text)
  string(APPEND script "${text}")
endforeach()
configure_file(assets.h.in ${PROJECT_BINARY_DIR}/generated/report/page/assets.h @ONLY)

target_sources(ptxemu_report PRIVATE page.cpp)
set_source_files_properties(page.cpp TARGET_DIRECTORY ptxemu_report
  PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated)
