# The stand-ins for cuBLAS and its kin. The libraries that programs ask for only jump here: see faces/.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ptxemu-libraries SHARED ${sources})
target_include_directories(ptxemu-libraries SYSTEM PRIVATE ${POCKETFFT_INCLUDE})
target_compile_definitions(ptxemu-libraries PRIVATE DISABLE_CUSPARSE_DEPRECATED DISABLE_CUSOLVER_DEPRECATED
  EIGEN_MPL2_ONLY EIGEN_NO_DEBUG EIGEN_DONT_PARALLELIZE POCKETFFT_NO_MULTITHREADING)
target_link_libraries(ptxemu-libraries PRIVATE ptxemu-core ptxemu_common ptxemu_cuda_headers Boost::headers Eigen3::Eigen
  ${LAPACKE_ARCHIVE} ${OPENBLAS_ARCHIVE} ${GFORTRAN_ARCHIVE} ${CMAKE_DL_LIBS})
target_compile_options(ptxemu-libraries PRIVATE -fno-semantic-interposition)
# Only NVIDIA's names are exported, so OpenBLAS never meets a program's own.
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libraries.map)
set_target_properties(ptxemu-libraries PROPERTIES LINK_DEPENDS ${version_script}
  CXX_VISIBILITY_PRESET default BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
target_link_options(ptxemu-libraries PRIVATE
  LINKER:--version-script=${version_script},-Bsymbolic,--no-undefined,--gc-sections,-z,nodelete
  LINKER:--wrap=openblas_num_threads_env)
# These have loops over every element.
set_source_files_properties(view.cpp product.cpp fft/transform.cpp rand/engines.cpp sparse/algebra.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
