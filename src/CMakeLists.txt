# In order: a layer includes only those before it.
tune_layer(json TRIAL_SIDE nlohmann_json::nlohmann_json)
tune_layer(base tune_json fmt::fmt absl::statusor)
tune_layer(os tune_base Threads::Threads)
tune_layer(space tune_base PkgConfig::tune_muparser)
tune_layer(placement tune_base)
tune_layer(model tune_space tune_placement)
tune_layer(gp tune_base Eigen3::Eigen)
# Unoptimised, Eigen is too slow even for tests.
target_compile_options(tune_gp PRIVATE -O2)
set_target_properties(tune_gp PROPERTIES DISABLE_PRECOMPILE_HEADERS ON UNITY_BUILD ON)
tune_layer(search tune_model tune_gp)
tune_layer(schedule tune_model tune_gp)
tune_layer(core tune_model)
