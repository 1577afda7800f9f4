/** What tasks and hooks are told about their job: variables and file names. */
package dev.muster.slurm.task;
