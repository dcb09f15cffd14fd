file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/replay/accuracy/[^/]*$")
add_library(ptxemu_replay STATIC ${sources})
target_link_libraries(ptxemu_replay PUBLIC ptxemu_report ptxemu_session PRIVATE ptxemu_options Boost::headers)

ptxemu_library(ptxemu_accuracy accuracy/*.cpp)
# Its loops over lanes have roots and conditions, which these let the compiler vectorise.
target_compile_options(ptxemu_accuracy PRIVATE -fno-math-errno -fno-trapping-math -Wno-bitwise-instead-of-logical)
target_link_libraries(ptxemu_accuracy PUBLIC ptxemu_replay Boost::headers)
