/** Reads Slurm users' job scripts and configuration, and gives tasks what they expect of Slurm. */
package dev.muster.slurm;
