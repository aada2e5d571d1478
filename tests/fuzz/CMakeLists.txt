# With GREBE_FUZZ, which scripts/fuzz.sh sets, the targets are linked to libFuzzer. Otherwise each replays its seeds,
# among which is all that fuzzing has found.
if(GREBE_FUZZ STREQUAL "brief") # Building would take far longer than fuzzing.
  target_compile_options(grebe_engine PUBLIC -O0 -g0)
endif()
file(GLOB FUZZ_TARGETS CONFIGURE_DEPENDS targets/*.c)
foreach(source ${FUZZ_TARGETS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE grebe_engine)
  if(GREBE_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    target_sources(fuzz_${name} PRIVATE replay.c)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${seeds})
  endif()
endforeach()

target_sources(fuzz_hbase PRIVATE ../../plugins/hbase/client/wire.c ../../plugins/hbase/layout.c)
target_include_directories(fuzz_hbase PRIVATE ../../plugins)
target_link_libraries(fuzz_hbase PRIVATE hbase_messages)
