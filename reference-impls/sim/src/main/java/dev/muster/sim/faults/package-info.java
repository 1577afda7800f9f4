/** Random workloads under random faults, with invariants checked from outside the core. */
package dev.muster.sim.faults;
