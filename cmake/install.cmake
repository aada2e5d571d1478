# What `cmake --install` gives, and what a wheel holds. Every part finds the others by a relative path, so the prefix
# may be chosen at any time, and the installed tree moved.
if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR grebe/bin)
  set(CMAKE_INSTALL_LIBDIR grebe/lib)
  set(CMAKE_INSTALL_DATAROOTDIR ${SKBUILD_DATA_DIR}/share)
endif()
include(GNUInstallDirs)

file(RELATIVE_PATH BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# One path serves the build folder too. CMake would pad its own with an empty entry, which means the working folder.
set_target_properties(grebe_cli PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/${BIN_TO_LIB}" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS grebe_cli)
foreach(plugin ${GREBE_PLUGINS})
  install(TARGETS ${plugin} DESTINATION ${CMAKE_INSTALL_LIBDIR}/grebe-plugins)
endforeach()
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})

file(GLOB MANUAL_SOURCES CONFIGURE_DEPENDS cli/manual/*.c)
add_executable(grebe_manual ${MANUAL_SOURCES})
target_link_libraries(grebe_manual PRIVATE grebe_commands)
function(grebe_add_manual kind name destination)
  set(file ${CMAKE_BINARY_DIR}/manual/${name})
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/manual)
  add_custom_command(OUTPUT ${file} COMMAND grebe_manual ${kind} ${file} DEPENDS grebe_manual grebe VERBATIM)
  add_custom_target(manual_${kind} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${destination})
endfunction()
grebe_add_manual(man grebe.1 ${CMAKE_INSTALL_MANDIR}/man1)
grebe_add_manual(bash grebe.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
grebe_add_manual(zsh _grebe ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
grebe_add_manual(fish grebe.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

if(SKBUILD)
  # A wheel cannot hold links, so the library has only the name that it is loaded by.
  set_target_properties(grebe PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS grebe LIBRARY NAMELINK_SKIP)
  return()
endif()

install(TARGETS grebe EXPORT grebe INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/grebe TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(grebe-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT grebe FILE grebe-config.cmake NAMESPACE grebe:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/grebe)
install(FILES ${CMAKE_BINARY_DIR}/grebe-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/grebe)

file(RELATIVE_PATH PC_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/grebe.pc.in grebe.pc @ONLY)
install(FILES ${CMAKE_BINARY_DIR}/grebe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
