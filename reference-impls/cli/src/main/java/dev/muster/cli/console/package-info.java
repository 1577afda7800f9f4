/** This process's arguments, signals and output. */
package dev.muster.cli.console;
