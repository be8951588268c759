cmake_minimum_required(VERSION 3.25)
project(bellows-custom LANGUAGES CXX)

find_package(Bellows 0.1 REQUIRED)
find_package(GTest REQUIRED)

# OBJECT, because from a static library the linker would drop a file that only registers itself.
add_library(my_policies OBJECT headroom.cpp)
target_link_libraries(my_policies PUBLIC Bellows::policy)

add_executable(bellows-custom)
target_link_libraries(bellows-custom PRIVATE my_policies Bellows::main)

enable_testing()
add_executable(headroom_test headroom_test.cpp)
target_link_libraries(headroom_test PRIVATE my_policies Bellows::testing GTest::gtest_main)
add_test(NAME headroom COMMAND headroom_test)
