# Builds the library with your toolchain and libm; on a host, also the self-test and the executive.
cmake_minimum_required(VERSION 3.16)
project(aerobrake C)

file(GLOB sources aerobrake.c layouts.c flight/*.c orbit/*.c model/*.c)
add_library(aerobrake STATIC ${sources})
target_include_directories(aerobrake PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(aerobrake PUBLIC c_std_99)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  # Never add -ffast-math: the checks for NaN depend on IEEE 754.
  target_compile_options(aerobrake PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
  target_link_libraries(aerobrake PUBLIC m)
endif()

if(UNIX AND NOT CMAKE_CROSSCOMPILING AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  file(GLOB tests test/*.c)
  file(GLOB side side/*.c)
  add_executable(selftest ${tests} boards/host.c)
  add_executable(side ${side} boards/host.c)
  target_link_libraries(selftest aerobrake)
  target_link_libraries(side aerobrake)
  enable_testing()
  add_test(NAME selftest COMMAND selftest)
endif()
