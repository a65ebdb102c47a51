# tune_add_plugin(NAME SOURCES...) builds libNAME.so, for `trainable.plugin`.
function(tune_add_plugin name)
  set(sources ${ARGN})
  list(REMOVE_ITEM sources SOURCES)
  add_library(${name} MODULE ${sources})
  target_link_libraries(${name} PRIVATE tune::trainable)
  # Keeps the entry point even in a plugin that registers nothing, which then
  # gets an error that says so.
  target_link_options(${name} PRIVATE LINKER:--undefined=tune_plugin_main)
endfunction()
