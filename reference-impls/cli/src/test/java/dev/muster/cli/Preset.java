package dev.muster.cli;

/** The two ways in which a cluster is put together. A job must not be able to tell them apart. */
enum Preset {
  /** In one process, as under {@code muster run}. */
  EMBEDDED,

  /** A controller and agents with stores, spools and TLS, as under {@code muster up}. */
  DAEMONS
}
