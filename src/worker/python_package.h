// The Python package that a worker gives its trials.
#ifndef TUNE_WORKER_PYTHON_PACKAGE_H_
#define TUNE_WORKER_PYTHON_PACKAGE_H_

#include "os/file.h"

namespace tune::internal {

// Fills a new folder for PYTHONPATH. With it, `import tunectl` gives the
// package that the user has installed, or else a copy of this build's.
void WritePythonPackage(const Path& dir);

}  // namespace tune::internal

#endif  // TUNE_WORKER_PYTHON_PACKAGE_H_
