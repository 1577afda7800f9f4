#!/bin/bash
#SBATCH --job-name=muster
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --time=10:00
#
# Runs 1,000 short jobs within one Slurm job, on a Muster cluster that lasts as long as it does.
# Submit it with sbatch, from a directory that all nodes share, with muster on your PATH.
set -euo pipefail

export MUSTER_DIR=$PWD/muster-$SLURM_JOB_ID
mkdir -m 700 "$MUSTER_DIR"
scratch=$(mktemp -d) # State and spools need a local file system.
port=$((20000 + SLURM_JOB_ID % 10000))

on_each_node() { srun --overlap --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --cpu-bind=none "$@"; }
address() { scontrol show node "$1" | grep -oP 'NodeAddr=\K\S+'; }

{
  echo "SlurmctldHost=$SLURMD_NODENAME($(address "$SLURMD_NODENAME")) SlurmctldPort=$port"
  echo "StateSaveLocation=$scratch/state SlurmdSpoolDir=$scratch/%n"
  echo "ProctrackType=proctrack/pgid" # Tasks stay in the cgroup that Slurm has made.
  on_each_node sh -c 'echo $SLURMD_NODENAME $SLURM_CPUS_ON_NODE' | while read -r node cpus; do
    echo "NodeName=$node NodeAddr=$(address "$node") Port=$((++port)) CPUs=$cpus"
  done
} >"$MUSTER_DIR/muster.conf"
muster cert init >/dev/null

muster controller 2>"$MUSTER_DIR/controller.log" &
controller=$!
on_each_node --output="$MUSTER_DIR/agent-%t.log" sh -c 'exec muster agent --name "$SLURMD_NODENAME"' &

stop() {
  scancel --signal=TERM "$SLURM_JOB_ID" # This reaches the agents, and not this script.
  kill "$controller"
  wait
  on_each_node rm -rf "$scratch"
}
trap stop EXIT

# Your own work goes here. With --wait, this fails unless every task of the array completes.
mkdir -p results
muster submit --patience 120 --wait --array 1-1000 --output /dev/null \
  --wrap 'echo "$SLURM_ARRAY_TASK_ID on $SLURMD_NODENAME" >>"results/$SLURM_ARRAY_TASK_ID"' >/dev/null
echo "1000 jobs have completed"
