option(PTXEMU_TESTS "Build the tests" ON)
option(PTXEMU_WERROR "Treat compiler warnings as errors" OFF)
option(PTXEMU_FUZZ "Instrument everything for the fuzzers; needs clang" OFF)
option(PTXEMU_TSAN "Instrument everything with ThreadSanitizer; needs GCC" OFF)
option(CMAKE_UNITY_BUILD "Compile each folder as one file: quicker from scratch, slower after a small change" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Most of the code ends up inside the user's process, where it must export nothing but CUDA's API.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include_directories(${PROJECT_SOURCE_DIR})
# A host compiler that fused a * b + c by itself would change the device's bits.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# GCC takes each file of a unity build for a header.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
if(PTXEMU_WERROR)
  add_compile_options(-Werror)
endif()

if(PTXEMU_FUZZ)
  add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined
    -fno-sanitize-recover=undefined)
  add_link_options(-fsanitize=address,undefined)
endif()

if(PTXEMU_TSAN)
  # The resolver of a cloned function would run before the sanitizer has started.
  add_compile_options(-O1 -g1 -fsanitize=thread -Wno-tsan "-Dtarget_clones(...)=")
  add_link_options(-fsanitize=thread)
endif()

# For code that runs a few times in a program's life, and is slower to optimise than to run.
set(PTXEMU_COLD_CODE $<$<CONFIG:Release>:-O1>)
