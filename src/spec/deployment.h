#ifndef TUNE_SPEC_DEPLOYMENT_H_
#define TUNE_SPEC_DEPLOYMENT_H_

#include "spec/spec.h"
#include "wire.pb.h"

namespace tune::internal {

// The part of an experiment that workers are told.
wire::Experiment DeploymentOf(const Spec& spec);

}  // namespace tune::internal

#endif  // TUNE_SPEC_DEPLOYMENT_H_
