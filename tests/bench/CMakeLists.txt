find_package(benchmark REQUIRED)

# Each NAME_bench.cpp is a program of that name, built only on request: by its name, or as part of `benchmarks`.
add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_compile_options(${name} PRIVATE -O2)
  target_link_libraries(${name} PRIVATE bellows_policies benchmark::benchmark_main)
  add_dependencies(benchmarks ${name})
endforeach()

target_link_libraries(extender_bench PRIVATE bellows_actors)
target_link_libraries(decode_bench PRIVATE bellows_informers simdjson::simdjson)
target_link_libraries(cache_bench PRIVATE bellows_informers)
