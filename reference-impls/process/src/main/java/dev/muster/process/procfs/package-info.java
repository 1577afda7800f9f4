/** Reads what {@code /proc} says of processes, with no native code. */
package dev.muster.process.procfs;
