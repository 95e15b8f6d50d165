# What is installed and archived. The package files find the rest by relative paths, so that the
# tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(generated "${PROJECT_BINARY_DIR}/package")
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Gleaner")
file(MAKE_DIRECTORY "${generated}")
file(CREATE_LINK ${gleaner_soname} "${generated}/libgleaner.so" SYMBOLIC)

configure_package_config_file(cmake/GleanerConfig.cmake.in "${generated}/GleanerConfig.cmake"
    INSTALL_DESTINATION "${package_dir}"
    PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file("${generated}/GleanerConfigVersion.cmake"
    COMPATIBILITY SameMinorVersion)

file(RELATIVE_PATH include_from_lib "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(JOIN gleaner_system_libraries " " private_libraries)
configure_file(cmake/gleaner.pc.in "${generated}/gleaner.pc" @ONLY)

install(PROGRAMS "${gleaner_library_dir}/${gleaner_soname}" TYPE LIB)
install(FILES "${generated}/libgleaner.so" "${gleaner_library_dir}/libgleaner.a" TYPE LIB)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES "${generated}/GleanerConfig.cmake" "${generated}/GleanerConfigVersion.cmake"
              cmake/GleanerTargets.cmake
        DESTINATION "${package_dir}")
install(FILES "${generated}/gleaner.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
# Not TYPE DOC, which would take the name of a host project that installs Gleaner with itself.
install(FILES CHANGELOG.md LICENSE-APACHE LICENSE-MIT
        DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/gleaner")

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME "gleaner-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
    include(CPack)
endif()
