find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)  # whose fmt/core.h has fmt::format only on request
  target_compile_definitions(fmt::fmt INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(nlohmann_json 3 REQUIRED)
find_package(Boost REQUIRED COMPONENTS program_options)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# Linked statically, so that the user's own copies of these never meet ours.
find_package(PkgConfig REQUIRED)
foreach(name zstd lz4)
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET lib${name})
  find_library(${name}_ARCHIVE lib${name}.a HINTS ${${name}_LIBDIR})
  if(${name}_ARCHIVE)
    set_target_properties(PkgConfig::${name} PROPERTIES INTERFACE_LINK_LIBRARIES ${${name}_ARCHIVE})
  endif()
endforeach()

pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
set_target_properties(PkgConfig::xxhash PROPERTIES INTERFACE_LINK_LIBRARIES "")  # its header is enough

# What the stand-ins for NVIDIA's libraries compute with. OpenBLAS's serial build lacks the locks that threads need.
find_package(Eigen3 REQUIRED)
find_path(POCKETFFT_INCLUDE pocketfft_hdronly.h PATH_SUFFIXES gemmi/third_party REQUIRED)
find_library(OPENBLAS_ARCHIVE libopenblas.a PATH_SUFFIXES openblas-pthread REQUIRED)
find_library(LAPACKE_ARCHIVE liblapacke.a REQUIRED)
file(GLOB gcc_folders /usr/lib/gcc/*/*)
list(REVERSE gcc_folders)
find_library(GFORTRAN_ARCHIVE libgfortran.a HINTS ${gcc_folders} REQUIRED)

# Distributions have no archive of these that a shared library can link. Copies in lib/ let bin/ and lib/
# run on a machine that lacks them.
foreach(target fmt::fmt Boost::program_options)
  get_target_property(library ${target} LOCATION)
  if(library MATCHES "\\.so")
    file(REAL_PATH ${library} library)
    execute_process(COMMAND ${CMAKE_READELF} -d ${library} OUTPUT_VARIABLE dynamic_section)
    string(REGEX MATCH "SONAME[^[]*\\[([^]]+)\\]" found "${dynamic_section}")
    configure_file(${library} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${CMAKE_MATCH_1} COPYONLY)
  endif()
endforeach()
set(CMAKE_BUILD_RPATH "$ORIGIN/../lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)  # the files are installed as they are built

# The JIT and the source lines of host calls need LLVM.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config)
if(LLVM_CONFIG)
  execute_process(COMMAND ${LLVM_CONFIG} --cmakedir OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(LLVM CONFIG QUIET HINTS ${llvm_hint})
if(NOT LLVM_FOUND)
  message(WARNING "LLVM was not found: findings will name host functions, but not their lines")
endif()

# The toolkit gives the API's types and error codes, and compiles the test programs. Nothing of it is linked.
find_program(PTXEMU_NVCC nvcc
  PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
  PATH_SUFFIXES bin nvidia/cu13/bin
  HINTS ${PROJECT_SOURCE_DIR}/.toolkit/nvidia/cu13)
if(NOT PTXEMU_NVCC)
  message(FATAL_ERROR "nvcc was not found. Run scripts/install-dependencies, or set -DPTXEMU_NVCC=PATH.")
endif()
file(REAL_PATH ${PTXEMU_NVCC} nvcc)
cmake_path(GET nvcc PARENT_PATH nvcc_folder)
find_path(PTXEMU_CUDA_INCLUDE cuda_runtime_api.h HINTS ${nvcc_folder}/../include REQUIRED)
file(STRINGS ${PTXEMU_CUDA_INCLUDE}/cuda_runtime_api.h version REGEX "define CUDART_VERSION")
if(NOT version MATCHES " 13[0-9][0-9][0-9]")
  message(FATAL_ERROR "${PTXEMU_NVCC} is not CUDA 13. Run scripts/install-dependencies, or set -DPTXEMU_NVCC=PATH.")
endif()
foreach(header cublasLt.h cufftXt.h curand.h cusolverDn.h cusparse.h)
  if(NOT EXISTS ${PTXEMU_CUDA_INCLUDE}/${header})
    message(FATAL_ERROR "${PTXEMU_CUDA_INCLUDE} lacks ${header}. Run scripts/install-dependencies, or install the whole toolkit.")
  endif()
endforeach()
add_library(ptxemu_cuda_headers INTERFACE)
target_include_directories(ptxemu_cuda_headers SYSTEM INTERFACE ${PTXEMU_CUDA_INCLUDE})
