/** The commands that talk to a controller. */
package dev.muster.cli.client;
