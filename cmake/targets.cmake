# bellows_folder(<folder> [PUBLIC <library>...] [PRIVATE <library>...])
# Builds every source below the folder, main.cpp aside, as the library bellows_<folder>.
function(bellows_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  string(REPLACE "/" "_" name bellows_${folder})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(${name} ${ARGN})
endfunction()

# bellows_optimise_for_size(<folder>... EXCEPT <regex>...)
# Half of a small process's memory is its code. What mostly waits, or runs once, is a half to a third as large this way.
function(bellows_optimise_for_size)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "" EXCEPT)
  list(TRANSFORM given_UNPARSED_ARGUMENTS APPEND /*.cpp OUTPUT_VARIABLE globs)
  file(GLOB_RECURSE sources RELATIVE ${PROJECT_SOURCE_DIR} ${globs})
  list(JOIN given_EXCEPT | exceptions)
  list(FILTER sources EXCLUDE REGEX "^(${exceptions})")
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
endfunction()

# bellows_keep_registrations(<library>...)
# Links all of each library into whatever uses it: nothing names a file that only registers itself.
function(bellows_keep_registrations)
  foreach(library IN LISTS ARGN)
    target_link_options(${library} INTERFACE
                        "LINKER:--whole-archive,$<TARGET_FILE:$<TARGET_NAME:${library}>>,--no-whole-archive")
  endforeach()
endfunction()
