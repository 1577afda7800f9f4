/** The logging provider through which a simulation learns of Muster's own bugs. */
package dev.muster.sim.logging;
