set(target_sources cel.cpp csv.cpp decoders.cpp manifests.cpp values.cpp wire.cpp)

if(BELLOWS_SANITIZER STREQUAL "fuzz")
  # Undoes the -O0 of the other tests.
  add_compile_options(-O1)
  add_executable(fuzzer fuzzer.cpp ${target_sources})
  bellows_add_only(fuzzer actors/load/wire.cpp cli/replay/csv/*.cpp manifests/*.cpp
                   informers/watch_framer.cpp informers/wire_reader.cpp policies/cel/*.cpp policies/schedule/*.cpp
                   runtime/kube/api_error.cpp runtime/log.cpp)
  target_link_libraries(fuzzer PRIVATE bellows_api cctz::cctz re2::re2 spdlog::spdlog)
  bellows_embed_crds(fuzzer)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  return()
endif()

add_executable(fuzz_tests replay_test.cpp ${target_sources})
target_link_libraries(fuzz_tests PRIVATE bellows_cli GTest::gtest_main)
set_property(SOURCE replay_test.cpp
             PROPERTY COMPILE_DEFINITIONS BELLOWS_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")
gtest_discover_tests(fuzz_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT ${test_timeout})

# Only clang can link this, but any compiler can keep it from rotting.
add_library(fuzzer_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzzer_entry PRIVATE bellows_api)
