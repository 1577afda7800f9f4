/** The {@code muster} command and its subcommands. */
package dev.muster.cli;
