# The target gleaner_cargo, which leaves both libraries in ${gleaner_library_dir}.

find_program(GLEANER_CARGO cargo PATHS ENV CARGO_HOME "$ENV{HOME}/.cargo" PATH_SUFFIXES bin
             NO_CMAKE_FIND_ROOT_PATH DOC "Rust's build tool")
if(NOT GLEANER_CARGO)
    message(FATAL_ERROR "Building Gleaner needs Rust: put cargo on PATH, or set GLEANER_CARGO.")
endif()

set(GLEANER_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Cargo's build folder")
set(GLEANER_RUST_TARGET "" CACHE STRING "Rust's target triple; empty follows the toolchain file")

set(triple "${GLEANER_RUST_TARGET}")
if(CMAKE_CROSSCOMPILING AND NOT triple)
    set(triple "${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu")
endif()
set(cross_flags "")
if(triple)
    set(cross_flags --target ${triple} --config "target.${triple}.linker='${CMAKE_C_COMPILER}'")
endif()

cmake_path(APPEND GLEANER_CARGO_TARGET_DIR ${triple} release OUTPUT_VARIABLE cargo_output)
set(gleaner_library_dir "${PROJECT_BINARY_DIR}/lib")
set(shared "${gleaner_library_dir}/${gleaner_soname}")
set(static "${gleaner_library_dir}/libgleaner.a")
file(MAKE_DIRECTORY "${gleaner_library_dir}")

# Cargo knows what is out of date, so it runs on every build. The profile is release whatever the
# host's build type, since an unoptimised collector is too slow to debug a host with.
add_custom_target(gleaner_cargo ALL
    COMMAND "${GLEANER_CARGO}" build --release --locked ${cross_flags}
            --target-dir "${GLEANER_CARGO_TARGET_DIR}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${cargo_output}/libgleaner.so" "${shared}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${cargo_output}/libgleaner.a" "${static}"
    BYPRODUCTS "${shared}" "${static}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Building Gleaner with Cargo"
    USES_TERMINAL VERBATIM)
