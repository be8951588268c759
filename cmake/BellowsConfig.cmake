# Bellows::policy   what a policy's source includes
# Bellows::main     all of Bellows, main() included: link it with your policies' sources
# Bellows::testing  PolicyHarness, which runs one policy on a test clock
if(NOT TARGET Bellows::policy)
  block()
    include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
  endblock()
  include(${CMAKE_CURRENT_LIST_DIR}/BellowsTargets.cmake)
endif()
