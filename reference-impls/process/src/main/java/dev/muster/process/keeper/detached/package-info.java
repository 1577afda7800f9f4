/** The keeper as a process of its own, which outlives the agent, and the agent's way to it. */
package dev.muster.process.keeper.detached;
