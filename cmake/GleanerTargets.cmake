# The targets that hosts link, the same in a build tree and in an installed one.

# build.rs gives the library this name.
set(gleaner_soname libgleaner.so.0)
# What Rust's standard library needs beside libc, from `rustc --print native-static-libs`.
set(gleaner_system_libraries -lpthread -ldl -lm -lrt -lutil)

# Further arguments go to add_library.
function(gleaner_add_targets library_dir include_dir)
    add_library(Gleaner::gleaner SHARED IMPORTED ${ARGN})
    set_target_properties(Gleaner::gleaner PROPERTIES
        IMPORTED_LOCATION "${library_dir}/${gleaner_soname}"
        IMPORTED_SONAME ${gleaner_soname}
        INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")

    add_library(Gleaner::gleaner_static STATIC IMPORTED ${ARGN})
    set_target_properties(Gleaner::gleaner_static PROPERTIES
        IMPORTED_LOCATION "${library_dir}/libgleaner.a"
        INTERFACE_LINK_LIBRARIES "${gleaner_system_libraries}"
        INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")
endfunction()
