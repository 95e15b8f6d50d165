# A host that gets Gleaner in the way that WAY names, from the folder or URL in FROM.
cmake_minimum_required(VERSION 3.21)
project(Host LANGUAGES C CXX)

if(WAY STREQUAL find_package)
    find_package(Gleaner 0.1 REQUIRED PATHS "${FROM}" NO_DEFAULT_PATH)
elseif(WAY STREQUAL add_subdirectory)
    add_subdirectory("${FROM}" gleaner)
elseif(WAY STREQUAL FetchContent)
    include(FetchContent)
    FetchContent_Declare(Gleaner GIT_REPOSITORY "${FROM}" GIT_TAG main)
    FetchContent_MakeAvailable(Gleaner)
endif()

add_executable(shared_host host.c)
target_link_libraries(shared_host PRIVATE Gleaner::gleaner)

add_executable(static_host host.c)
target_link_libraries(static_host PRIVATE Gleaner::gleaner_static)

add_executable(cpp_host host.cpp)
target_compile_features(cpp_host PRIVATE cxx_std_17)
target_link_libraries(cpp_host PRIVATE Gleaner::gleaner)
