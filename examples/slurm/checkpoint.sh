#!/usr/bin/env bash
#SBATCH --job-name checkpoint
#SBATCH --nodes 2 --ntasks 3 --distribution cyclic
#SBATCH --time 2:00
#SBATCH --signal B:USR1@115
#SBATCH --requeue
#SBATCH --open-mode append
#SBATCH --output checkpoint.out

# Saves its state when it is warned of the time limit, and queues itself again. The warning comes
# five seconds in, to keep the example short.

trap 'touch checkpoint.stop' USR1
echo "run ${SLURM_RESTART_COUNT:-0}"

# Stands in for a solver that needs two runs.
solver='
  state=checkpoint.$SLURM_PROCID
  if [ -e $state ]; then
    echo "rank $SLURM_PROCID, on node $SLURM_NODEID, resumed and finished"
    rm $state
  else
    until [ -e checkpoint.stop ]; do sleep 0.2; done
    echo "rank $SLURM_PROCID, on node $SLURM_NODEID, saved its state" | tee $state
  fi'

# The shell runs a trap only between commands, or in "wait", which the signal cuts short.
srun sh -c "$solver" | sort &
wait
wait

rm -f checkpoint.stop
if [[ -e checkpoint.0 ]]; then
  echo "out of time; queueing again"
  scontrol requeue "$SLURM_JOB_ID"
fi
