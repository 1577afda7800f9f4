package dev.muster.core.shared.journal;

/** Gives the bytes of a fact, as often as they are needed. */
@FunctionalInterface
public interface Encoding {
  byte[] toBytes();
}
