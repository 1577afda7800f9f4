/** Failures of production clusters, acted out by name on a simulated one. */
package dev.muster.sim.scenarios;
