# Runs a Slurm of $1 nodes in the working directory, until its standard input ends.
# It is pid 1 of new pid, network and host-name namespaces: it can reach nothing but itself, orphans
# are reaped at once (Slurm waits seconds for a zombie), and all daemons end with it.
# shellcheck shell=bash
set -eu
nodes=$1 home=$PWD
export SLURM_CONF=$home/slurm.conf PATH=$PATH:/usr/sbin:/sbin

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # With 127.0.0.1 alone, the C library resolves no name.

cat >"$SLURM_CONF" <<END
ClusterName=peer
SlurmUser=root
SlurmctldHost=localhost
AuthInfo=socket=$home/munge.socket
NodeName=n[1-$nodes] CPUs=4 NodeHostname=localhost Port=[7001-$((7000 + nodes))]
PartitionName=all Nodes=ALL Default=YES
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MaxArraySize=100001
MaxJobCount=200000

StateSaveLocation=$home/state
SlurmctldPidFile=$home/controller.pid
SlurmdSpoolDir=$home/%n
SlurmdPidFile=$home/%n.pid
MailProg=/bin/true

# Its fastest settings. No accounting is the default. Without an epilog, it fills freed CPUs only
# once a second.
Epilog=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MinJobAge=10
SlurmctldDebug=error
SlurmdDebug=error
END

await() {
  for _ in {1..600}; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.1
  done
  echo "gave up waiting for: $*" >&2
  exit 1
}
all_idle() { [[ $(sinfo --noheader --format='%D %t') == "$nodes idle" ]]; }

(umask 077 && head -c 256 /dev/urandom >munge.key)
munged --foreground --num-threads=10 --socket="$home/munge.socket" --key-file="$home/munge.key" \
  --pid-file="$home/munge.pid" --seed-file="$home/munge.seed" >&2 &
await test -S munge.socket
mkdir state
slurmctld -D >&2 &
await test -s state/clustername
for ((node = 1; node <= nodes; node++)); do
  mkdir "n$node"
  slurmd -D -N "n$node" >&2 &
done
await all_idle

echo "$SLURM_CONF"
read -r _ || true
