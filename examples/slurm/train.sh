#!/bin/bash -l
#SBATCH --job-name=train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=2
#SBATCH --gres=gpu:2
#SBATCH --mem=4G
#SBATCH --time=00:10:00
#SBATCH --output=%x.out

# Multi-node training: one task for each GPU, and a rendezvous on the first node.
set -euo pipefail

MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export MASTER_ADDR
export MASTER_PORT=29500
export WORLD_SIZE=$((SLURM_NNODES * SLURM_NTASKS_PER_NODE))

# Stands in for "python train.py".
worker() {
  IFS=, read -ra gpus <<<"$CUDA_VISIBLE_DEVICES"
  echo "rank $SLURM_PROCID of $WORLD_SIZE on $SLURMD_NODENAME uses GPU ${gpus[SLURM_LOCALID]}" \
    "and $SLURM_CPUS_PER_TASK CPUs, and meets at $MASTER_ADDR:$MASTER_PORT"
}
export -f worker

echo "Training on $SLURM_JOB_NODELIST, with $SLURM_GPUS_ON_NODE GPUs each"
srun --kill-on-bad-exit=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --label bash -c worker | sort -n
