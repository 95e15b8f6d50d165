# Each C file here is a test program, and so is each of the folders stress and torture.

function(gleaner_add_test name)
    add_executable(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
    # Optimised in every build type: unoptimised frames hold stale words that keep objects alive.
    target_compile_options(${name} PRIVATE -O2 -g -Wall -Wextra -Werror)
    target_include_directories(${name} PRIVATE support)
    # The programs that test dlopen must not end up linked to the library.
    target_link_options(${name} PRIVATE LINKER:--as-needed)
    target_link_libraries(${name} PRIVATE Gleaner::gleaner ${gleaner_system_libraries})
    add_test(NAME ${name} COMMAND ${name})
endfunction()

file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    gleaner_add_test(${name} "${program}")
endforeach()

foreach(name stress torture)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
    gleaner_add_test(${name} ${sources})
endforeach()
