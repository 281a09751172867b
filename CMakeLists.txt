# Builds the engine, the supervisor and the view. The pass and the runtime fit one LLVM only, so they
# ship as source and are compiled on first use.
cmake_minimum_required(VERSION 3.18)
project(leofuzz C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "LeoFuzz runs on x86-64 Linux only.")
endif()

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS afl_core/engine/*.c afl_core/mutation/*.c)
add_library(leofuzz_engine SHARED ${engine_sources})
set_target_properties(leofuzz_engine PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_include_directories(leofuzz_engine PRIVATE afl_core/include afl_core/engine)
target_compile_definitions(leofuzz_engine PRIVATE _GNU_SOURCE)
target_compile_options(leofuzz_engine PRIVATE -Wall -Wextra)
target_link_libraries(leofuzz_engine PRIVATE m)

add_executable(supervisor afl_core/supervisor/landlock.c afl_core/supervisor/supervisor.c)
set_target_properties(supervisor PROPERTIES C_STANDARD 11)
target_compile_definitions(supervisor PRIVATE _GNU_SOURCE)
target_compile_options(supervisor PRIVATE -Wall -Wextra)

# It runs inside the C library's functions, so the compiler must add no calls of those. It has two
# mappings instead of five, since each one costs every fork.
file(GLOB view_sources CONFIGURE_DEPENDS afl_core/view/*.c)
add_library(leofuzz_view SHARED ${view_sources})
set_target_properties(leofuzz_view PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_include_directories(leofuzz_view PRIVATE afl_core/include)
target_compile_definitions(leofuzz_view PRIVATE _GNU_SOURCE)
target_compile_options(leofuzz_view PRIVATE -Wall -Wextra -fno-builtin -fno-stack-protector)
target_link_options(leofuzz_view PRIVATE -nostartfiles
                    LINKER:-z,initfirst,-z,now,-z,norelro,-z,noseparate-code)

install(TARGETS leofuzz_engine leofuzz_view LIBRARY DESTINATION leofuzz/_native)
install(TARGETS supervisor RUNTIME DESTINATION leofuzz/_native)
install(FILES afl_core/engine/api.h DESTINATION leofuzz/_native)
install(DIRECTORY llvm_pass afl_core/harness afl_core/include afl_core/mutation afl_core/runtime
                  afl_core/interceptors afl_core/leaks afl_core/loader afl_core/observer
                  afl_core/conditions afl_core/uninitialised
        DESTINATION leofuzz/_native
        FILES_MATCHING PATTERN "*.c" PATTERN "*.cpp" PATTERN "*.h")
