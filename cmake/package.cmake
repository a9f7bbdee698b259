include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(KILN_PACKAGE_FOLDER ${CMAKE_INSTALL_LIBDIR}/cmake/Kiln)

write_basic_package_version_file(KilnConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/KilnConfig.cmake ${PROJECT_BINARY_DIR}/KilnConfigVersion.cmake DESTINATION ${KILN_PACKAGE_FOLDER}
  COMPONENT runtime)
install(FILES include/kiln.h include/kiln.hpp include/kiln_plugin.h TYPE INCLUDE COMPONENT runtime)

# kiln_c_library(<component> <target> <description> <pkg-config requirement>) makes the target libkiln_<component>.so,
# and installs it as Kiln::<component> and kiln-<component>.pc. It exports what exports.map lists. It is never unloaded,
# because the pool's threads outlive every model.
function(kiln_c_library component target description requirement)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME kiln_${component} EXPORT_NAME ${component} SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${exports})
  target_link_options(${target} PRIVATE -s LINKER:--version-script=${exports},--gc-sections,-z,nodelete)
  install(TARGETS ${target} EXPORT ${component} COMPONENT ${component} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${component} NAMESPACE Kiln:: DESTINATION ${KILN_PACKAGE_FOLDER} COMPONENT ${component})

  file(RELATIVE_PATH headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  file(CONFIGURE OUTPUT kiln-${component}.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
Name: kiln-@component@
Description: @description@
Version: @PROJECT_VERSION@
Requires: @requirement@
Cflags: -I${pcfiledir}/@headers@
Libs: -L${libdir} -lkiln_@component@
]])
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kiln-${component}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
    COMPONENT ${component})
endfunction()
