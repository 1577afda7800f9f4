/** An agent's conversation with the controller and with other agents. */
package dev.muster.core.agent.uplink;
