// Compiled into each program that links tune::tune, so that it finds
// tune-keeper and tune-runner wherever tunectl is built or installed.
extern "C" [[gnu::weak]] const char* TuneToolsDir() { return TUNE_TOOLS_DIR; }
