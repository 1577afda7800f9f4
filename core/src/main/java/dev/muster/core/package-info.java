/** Builds a controller and its agents from a host's own parts. */
package dev.muster.core;
