/** Serves the shell clients that stand in for {@code srun} and {@code scontrol}. */
package dev.muster.slurm.srun;
