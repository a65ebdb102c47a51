# In place of src/, for an outer project that lacks the tuner's libraries: it can still build plugins.
tune_layer(json TRIAL_SIDE nlohmann_json::nlohmann_json)
tune_layer(trial TRIAL_SIDE tune_json)
add_library(tune::trainable ALIAS tune_trial)
find_package(Gloo CONFIG QUIET)
if(Gloo_FOUND)
  tune_layer(collective tune_trial gloo EXPORT tunectlCollective)
  add_library(tune::collective ALIAS tune_collective)
endif()
