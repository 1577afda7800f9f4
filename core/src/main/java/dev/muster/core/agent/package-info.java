/** An agent's edges: its start and stop, and the packets that reach it. */
package dev.muster.core.agent;
