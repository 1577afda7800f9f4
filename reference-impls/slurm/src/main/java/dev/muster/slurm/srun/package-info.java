/** The service behind the {@code srun} shell client. */
package dev.muster.slurm.srun;
