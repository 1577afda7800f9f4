/** A whole cluster on one thread and a virtual clock, for tests that never sleep. */
package dev.muster.sim;
