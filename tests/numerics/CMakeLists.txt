ptxemu_test(numerics_test
  SOURCES sfu_test.cpp small_formats_test.cpp ${PROJECT_SOURCE_DIR}/tools/fit_sfu/fit.cpp
  LIBRARIES ptxemu_numerics)
# It evaluates half a billion inputs.
set_source_files_properties(sfu_test.cpp PROPERTIES COMPILE_OPTIONS -O2)

if(LLVM_FOUND)
  ptxemu_test(apfloat_test SOURCES apfloat_test.cpp LIBRARIES ptxemu_numerics LLVMSupport)
  target_include_directories(apfloat_test SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
else()
  message(WARNING "LLVM was not found: arithmetic will not be tested against APFloat")
endif()
