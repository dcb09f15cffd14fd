# `cmake --install` and CPack. Everything is found by relative paths, so the installed tree can be moved.
include(CMakePackageConfigHelpers)

# Private, since lib/ has a libcudart that must not displace NVIDIA's. It is installed whole.
set(home lib/ptxemu)
set(only_in_the_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ DESTINATION ${home}/lib USE_SOURCE_PERMISSIONS)
install(PROGRAMS $<TARGET_FILE:ptxemu> DESTINATION ${home}/bin)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
file(CREATE_LINK ../${home}/bin/ptxemu ${CMAKE_CURRENT_BINARY_DIR}/bin/ptxemu SYMBOLIC)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin/ DESTINATION bin)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/api/ptxemu DESTINATION include)
write_basic_package_version_file(ptxemuConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ptxemuConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/ptxemuConfigVersion.cmake DESTINATION lib/cmake/ptxemu)

install(CODE "
  execute_process(COMMAND \"$<TARGET_FILE:ptxemu>\" --help=man OUTPUT_VARIABLE COMMANDS COMMAND_ERROR_IS_FATAL ANY)
  set(VERSION ${PROJECT_VERSION})
  file(READ \"${CMAKE_CURRENT_SOURCE_DIR}/ptxemu.1.in\" page)
  string(CONFIGURE \"\${page}\" page @ONLY)
  set(folder \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/share/man/man1\")
  file(WRITE \"\${folder}/ptxemu.1\" \"\${page}\")
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${CMAKE_INSTALL_PREFIX}/share/man/man1/ptxemu.1\")")
install(FILES ptxemu.bash DESTINATION share/bash-completion/completions RENAME ptxemu)
install(FILES ptxemu.zsh DESTINATION share/zsh/vendor-completions RENAME _ptxemu)

install(FILES ${PROJECT_SOURCE_DIR}/report/default.supp DESTINATION share/ptxemu)

set(documents share/doc/ptxemu)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/LICENSE
  DESTINATION ${documents})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION ${documents}
  USE_SOURCE_PERMISSIONS PATTERN build EXCLUDE)
# Of the libraries that are linked in or copied, where the system keeps them as Debian does.
foreach(package libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libfmt-dev liblz4-dev libxxhash-dev libzstd-dev
    llvm-${LLVM_VERSION_MAJOR}-dev nlohmann-json3-dev gemmi-dev libeigen3-dev liblapacke-dev
    libopenblas-pthread-dev libgfortran5)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    install(FILES ${licence} DESTINATION ${documents}/third-party RENAME ${package})
    install(FILES ${licence} DESTINATION ptxemu/third-party RENAME ${package} ${only_in_the_wheel})
  endif()
endforeach()

# The wheel has the same private folder, inside its package.
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ DESTINATION ptxemu/home/lib USE_SOURCE_PERMISSIONS ${only_in_the_wheel})
install(PROGRAMS $<TARGET_FILE:ptxemu> DESTINATION ptxemu/home/bin ${only_in_the_wheel})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_VENDOR "The ptxemu maintainers")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION
  "Runs CUDA programs unchanged with no GPU, computes the same bits as an H100,\nand names the source line that went wrong.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libedit2)
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
include(CPack)
