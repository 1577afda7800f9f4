/** Runs the simulator. */
package dev.muster.cli.sim;
