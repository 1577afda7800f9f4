/** Replays a workload trace through the real controller, to compare scheduling policies. */
package dev.muster.sim.replay;
