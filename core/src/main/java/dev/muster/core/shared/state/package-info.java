/** What the machines of jobs, steps, nodes and their work have in common. */
package dev.muster.core.shared.state;
