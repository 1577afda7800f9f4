/** The syntax and the keys of {@code slurm.conf}. */
package dev.muster.slurm.conf;
