package dev.muster.slurm.option;

/** The commands that share the table of {@link Options}. */
public enum Command {
  SBATCH,
  SALLOC,
  SRUN
}
