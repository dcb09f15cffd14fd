ptxemu_library(ptxemu_jit *.cpp translate/*.cpp)
target_link_libraries(ptxemu_jit PUBLIC ptxemu_lower PRIVATE ptxemu_compilers Boost::headers PkgConfig::xxhash)

set_source_files_properties(scalars.cpp PROPERTIES COMPILE_OPTIONS -O3)

if(LLVM_FOUND)
  add_executable(ptxemu-jit compiler/compile.cpp compiler/main.cpp)
  # LLVM 14's headers are not C++20.
  set_target_properties(ptxemu-jit PROPERTIES CXX_STANDARD 17 RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  target_include_directories(ptxemu-jit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_compile_options(ptxemu-jit PRIVATE ${PTXEMU_COLD_CODE} -fno-rtti)
  # LLVM's archives, where there are any: they start faster, and need nothing else installed.
  if(TARGET LLVMOrcJIT)
    target_link_libraries(ptxemu-jit PRIVATE LLVMOrcJIT LLVMAsmParser LLVMX86CodeGen)
  else()
    target_link_libraries(ptxemu-jit PRIVATE LLVM)
  endif()
  # Relocating LLVM would be a good part of a small kernel's wait.
  target_link_options(ptxemu-jit PRIVATE -no-pie LINKER:--gc-sections,--as-needed,--strip-all)
  add_dependencies(ptxemu_jit ptxemu-jit)
endif()
target_compile_definitions(ptxemu_jit PRIVATE
  PTXEMU_LLVM_VERSION="${LLVM_PACKAGE_VERSION}" PTXEMU_LLVM_MAJOR=$<IF:$<BOOL:${LLVM_FOUND}>,${LLVM_VERSION_MAJOR},0>)
