// How a program's own scheduler or searcher joins an experiment.
#ifndef TUNE_SPEC_SUPPLIED_H_
#define TUNE_SPEC_SUPPLIED_H_

#include <functional>
#include <memory>

#include "schedule/catalog.h"
#include "spec/spec.h"

namespace tune::internal {

// Calls `make` with a context whose study is the one for users' factories. If
// they make one built-in scheduler, what that implies for the experiment holds
// for the result too. A built-in that is asked about a trial that it has not
// observed adds to the spec's `late_warnings`.
SchedulerChoice HostScheduler(
    SchedulerContext context, const Spec& spec,
    const std::function<SchedulerChoice(const SchedulerContext&)>& make);

// Calls `make` with the study for a user's factory. The first proposal that
// strays from the space adds to the spec's `late_warnings`, as does a built-in
// that is asked for proposals and told nothing.
std::unique_ptr<Searcher> HostSearcher(
    const Spec& spec, bool population,
    const std::function<std::unique_ptr<Searcher>(const Study&)>& make);

}  // namespace tune::internal

#endif  // TUNE_SPEC_SUPPLIED_H_
