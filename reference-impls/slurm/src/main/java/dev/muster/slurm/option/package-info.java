/** The options of {@code sbatch} and {@code srun}, from words to specs. */
package dev.muster.slurm.option;
