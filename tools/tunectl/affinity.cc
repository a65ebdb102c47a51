// muparser brings OpenMP's library. Under OMP_PROC_BIND or OMP_PLACES, which
// users set for their trials, that ties this process to one core as it loads,
// and every trial would inherit the tie. This file undoes it before main.
#include <sched.h>

#include <array>

namespace {

std::array<cpu_set_t, 8> given_cores;  // For up to 8,192.

void NoteGivenCores() {
  sched_getaffinity(0, sizeof(given_cores), given_cores.data());
}

// It runs before any library is initialised, and a constructor after them all.
[[gnu::used, gnu::section(".preinit_array")]] void (*const kNoteGivenCores)() =
    NoteGivenCores;

[[gnu::constructor]] void RestoreGivenCores() {
  cpu_set_t now;
  // Naming the cores that it has anyway would keep it from any added later.
  if (sched_getaffinity(0, sizeof(now), &now) != 0 ||
      !CPU_EQUAL(&now, given_cores.data()))
    sched_setaffinity(0, sizeof(given_cores), given_cores.data());
}

}  // namespace
