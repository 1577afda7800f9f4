/** Containers built on {@link java.lang.ProcessBuilder}, for where native code cannot load. */
package dev.muster.process.portable;
