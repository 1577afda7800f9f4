/** Starts and stops the daemons of a cluster that lives on one machine. */
package dev.muster.cli.up;
