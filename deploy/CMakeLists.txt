# What `cmake --install` and `cpack` take.
install(TARGETS pixgauge)
if(PIXGAUGE_CUDA AND PIXGAUGE_NVJPEG)
  # With its own copy, the program needs no toolkit.
  file(REAL_PATH ${NVJPEG_LIBRARY} nvjpeg)
  install(FILES ${nvjpeg} DESTINATION lib/pixgauge RENAME ${NVJPEG_NAME})
  set_target_properties(pixgauge PROPERTIES INSTALL_RPATH $ORIGIN/../lib/pixgauge)
endif()
install(DIRECTORY ../docs ../samples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN *.py EXCLUDE)
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../api/openapi.yaml DESTINATION ${CMAKE_INSTALL_DOCDIR}/api)

# The unit names the program by its full path, which `--prefix` and CPack settle only now.
install(CODE "
  set(program \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/pixgauge\")
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/systemd/pixgauge.service.in\"
    \"${CMAKE_CURRENT_BINARY_DIR}/pixgauge.service\" @ONLY)")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pixgauge.service DESTINATION lib/systemd/system)

find_program(HELP2MAN help2man)
if(HELP2MAN)
  add_custom_command(OUTPUT pixgauge.1.gz
    COMMAND ${HELP2MAN} --no-info --include ${CMAKE_CURRENT_SOURCE_DIR}/manual.inc
      --output pixgauge.1 $<TARGET_FILE:pixgauge>
    COMMAND gzip --best --no-name --force pixgauge.1
    DEPENDS pixgauge manual.inc)
  add_custom_target(manual ALL DEPENDS pixgauge.1.gz)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/pixgauge.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pixgauge project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "A daemon that answers extremes, histograms, statistics, differences and
template matches, on an NVIDIA GPU or on the CPU.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
