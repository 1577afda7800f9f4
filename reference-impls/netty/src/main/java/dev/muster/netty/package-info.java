/** Connects a controller, agents and clients over TCP, each known by its certificate. */
package dev.muster.netty;
