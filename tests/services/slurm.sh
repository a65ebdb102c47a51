#!/bin/bash
# Slurm with the nodes n1 to n3 on this machine, and no authentication. Needs root.
# Each node declares four GPUs that are not there. Jobs in `urgent` pre-empt those in `main`.
# shellcheck source=tests/services/lib.sh
source "$(dirname "$0")/lib.sh"
export SLURM_CONF=$DIR/slurm.conf PATH=$PATH:/usr/sbin

no_jobs() { [[ -z $(squeue --noheader) ]]; }
all_idle() { [[ $(timeout 3 sinfo --noheader --Node --partition main --format %t | grep -cx idle) == 3 ]]; }

if [[ $1 == stop ]]; then
  # A job's processes would outlive slurmd.
  if scancel --user=root; then await no_jobs; fi
  stop_all
  exit
fi

# Slurm resolves with AI_ADDRCONFIG, which fails while 127.0.0.1 is the only IPv4 address.
ip addr replace 127.0.0.2/8 dev lo
host=$(hostname -s)
mkdir -p "$DIR"/{state,tmp,spool-n1,spool-n2,spool-n3}
i=0
for device in null zero full random; do ln -s /dev/$device "$DIR/gpu$((i++))"; done
echo "Name=gpu File=$DIR/gpu[0-3]" >"$DIR/gres.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=$DIR/state
SlurmdSpoolDir=$DIR/spool-%n
SlurmctldPidFile=$DIR/slurmctld.pid
SlurmdPidFile=$DIR/slurmd-%n.pid
TmpFS=$DIR/tmp
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=10
GresTypes=gpu
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=urgent Nodes=ALL MaxTime=10 PriorityTier=2
END
for i in 1 2 3; do
  echo "NodeName=n$i NodeHostname=$host NodeAddr=127.0.0.1 Port=$((16817 + i)) CPUs=2 RealMemory=2000 Gres=gpu:4"
done >>"$SLURM_CONF"
spawn slurmctld slurmctld -D
for i in 1 2 3; do spawn "slurmd-n$i" slurmd -D -N "n$i"; done
await all_idle
