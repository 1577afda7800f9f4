package dev.muster.api.spi;

/** Lets a plugin on a job's path spare each call the change to a plugin thread and back. */
public interface Threading {
  /**
   * Whether each call that its SPI names comes back at once: it waits for no lock that is held for
   * long, no file, no socket and no other thread. Muster may then call it on the loop, where
   * nothing else happens meanwhile and no deadline can interrupt it. Work that takes longer goes
   * behind the stage that it returns.
   *
   * <p>It is asked on the loop before each call. A plugin whose call lasts two seconds, or whose
   * calls keep taking 100 ms, is named in the log and is called on plugin threads from then on.
   */
  default boolean neverBlocks() {
    return false;
  }
}
