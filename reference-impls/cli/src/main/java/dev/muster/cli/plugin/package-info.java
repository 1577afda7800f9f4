/** Finds and makes the plugins that a configuration names. */
package dev.muster.cli.plugin;
