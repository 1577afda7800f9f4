/** Shows how scripts, configurations and host lists are understood. */
package dev.muster.cli.check;
