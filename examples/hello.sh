#!/bin/bash
#SBATCH --job-name=hello
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=1:00

echo "Job $SLURM_JOB_ID runs $SLURM_NTASKS tasks on $SLURM_JOB_NODELIST"
srun --label sh -c 'echo "Hello from $SLURMD_NODENAME"'
