# Kiln::runtime, and Kiln::compiler if that is installed too.
include(${CMAKE_CURRENT_LIST_DIR}/runtime.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/compiler.cmake OPTIONAL)
foreach(component ${Kiln_FIND_COMPONENTS})
  if(Kiln_FIND_REQUIRED_${component} AND NOT TARGET Kiln::${component})
    set(Kiln_FOUND FALSE)
    set(Kiln_NOT_FOUND_MESSAGE "this installation of Kiln has no component ${component}")
  endif()
endforeach()
