/** The controller and the agent as processes of their own. */
package dev.muster.cli.daemon;
