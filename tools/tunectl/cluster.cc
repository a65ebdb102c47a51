// The commands that set a cluster up.
#include "rpc/cluster.h"

#include <fmt/format.h>

#include "tunectl/common.h"
#include "worker/daemon.h"

namespace tune::internal {

int ClusterInitCommand(const Arguments& arguments) {
  Cluster cluster = Cluster::Create(arguments.address);
  if (arguments.timeout)
    cluster.timeout_s =
        Field(Json(*arguments.timeout), "--timeout").Seconds(1, 86400);
  if (arguments.outlive) {
    cluster.outlive_s = Field(Json(*arguments.outlive), "--outlive")
                            .Seconds(0, kLongestOutliveS);
  }
  cluster.Write(arguments.out);
  Note(
      fmt::format("Wrote {0}. It holds the cluster's key: copy it privately to "
                  "each node. Then\n"
                  "  on each node:  tunectl worker --cluster {0}\n"
                  "  on {1}:  tunectl run EXPERIMENT --cluster {0}",
                  ShellWord(arguments.out), cluster.host()));
  return 0;
}

int WorkerCommand(const Arguments& arguments) {
  if (arguments.launched) {
    RunLaunchedDaemon(Cluster::Read(arguments.cluster), arguments.name,
                      DeclaredResources(arguments));
    return 0;
  }
  RunDaemon({Cluster::Read(arguments.cluster),
             NodeOffer::Detect(DeclaredResources(arguments)), arguments.name,
             arguments.work_dir, arguments.verbosity});
  return 0;
}

}  // namespace tune::internal
