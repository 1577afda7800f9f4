/** Starts a step's tasks in a container, be they processes, threads or anything else. */
package dev.muster.spi.proctrack;
