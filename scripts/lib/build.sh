# shellcheck shell=bash
# Builds the library and the C programs. CC, CXX, CARGO_TARGET_DIR and CARGO_BUILD_TARGET are heeded.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
export CARGO_TARGET_DIR
output=$CARGO_TARGET_DIR${CARGO_BUILD_TARGET:+/$CARGO_BUILD_TARGET}
library=$output/c-tests/lib

read -ra cc <<<"${CC:-cc}"
compile_flags=(-O2 -g -Wall -Wextra -Werror -I"$root/include")
# With --as-needed, the programs that test dlopen are not linked to the library.
link_flags=(-L"$library" "-Wl,--as-needed,-rpath,$library" -lgleaner -lpthread -ldl -lm)

# Leaves the library in $library, under its SONAME too. It is a copy, which no later build disturbs.
build_library() {
    (cd "$root" && cargo build --release --locked)
    mkdir -p "$library"
    cp --remove-destination "$output/release/libgleaner.so" "$library/libgleaner.so.0"
    ln -sf libgleaner.so.0 "$library/libgleaner.so"
}

# build_program SOURCE: builds a C file or a folder of them, and sets $program to the result.
build_program() {
    local sources=("$root/$1")
    if [[ -d $root/$1 ]]; then sources=("$root/$1"/*.c); fi
    program=$output/c-tests/$(basename "$1" .c)
    "${cc[@]}" -std=c11 "${compile_flags[@]}" -I"$root/c-tests/support" "${sources[@]}" \
        -o "$program" "${link_flags[@]}"
}
