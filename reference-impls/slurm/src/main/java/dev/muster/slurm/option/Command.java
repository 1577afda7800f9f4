package dev.muster.slurm.option;

/** The two commands that share the table of {@link Options}. */
public enum Command {
  SBATCH,
  SRUN
}
