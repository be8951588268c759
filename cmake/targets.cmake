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

# bellows_keep_registrations(<library>...)
# Links all of each library into whatever uses it: nothing names a file that only registers itself.
function(bellows_keep_registrations)
  foreach(library IN LISTS ARGN)
    target_link_options(${library} INTERFACE
                        "LINKER:--whole-archive,$<TARGET_FILE:$<TARGET_NAME:${library}>>,--no-whole-archive")
  endforeach()
endfunction()
