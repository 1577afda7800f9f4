/** What an agent runs for jobs: hooks, tasks, and the one sequence that kills them. */
package dev.muster.core.agent.work;
