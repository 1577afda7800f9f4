package dev.muster.process.launch;

/**
 * Something that a tracker does not promise on this machine.
 *
 * @param chosen whether the host asked for it to be so
 */
public record Caveat(String text, boolean chosen) {}
