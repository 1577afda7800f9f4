/** A whole cluster in one JVM, and its parts: clock, transport, trackers and script hooks. */
package dev.muster.local;
