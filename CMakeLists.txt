# Builds Gleaner with Cargo, and offers it as Gleaner::gleaner (shared) and Gleaner::gleaner_static.
cmake_minimum_required(VERSION 3.21...3.31)

file(STRINGS Cargo.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(Gleaner VERSION ${version} LANGUAGES C
        DESCRIPTION "A garbage collector for language runtimes")

option(GLEANER_INSTALL "Install Gleaner's libraries, headers and package files" ON)
option(GLEANER_BUILD_TESTS "Build the C tests for ctest, when Gleaner is the top-level project" OFF)

include(cmake/GleanerTargets.cmake)
include(cmake/Cargo.cmake)

gleaner_add_targets("${gleaner_library_dir}" "${PROJECT_SOURCE_DIR}/include" GLOBAL)
add_dependencies(Gleaner::gleaner gleaner_cargo)
add_dependencies(Gleaner::gleaner_static gleaner_cargo)

if(GLEANER_INSTALL)
    include(cmake/Install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND GLEANER_BUILD_TESTS)
    enable_testing()
    add_subdirectory(c-tests)
endif()
