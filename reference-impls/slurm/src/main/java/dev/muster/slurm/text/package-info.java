/** Paths, files, numbers and names as users write them. */
package dev.muster.slurm.text;
