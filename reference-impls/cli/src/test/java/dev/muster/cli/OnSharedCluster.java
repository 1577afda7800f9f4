package dev.muster.cli;

import java.nio.file.Path;

/** Tests that {@link DaemonsTest} runs on its one cluster, since daemons are slow to start. */
interface OnSharedCluster {
  /** Each test leaves it idle. */
  TestCluster cluster();

  /** Where the cluster's hooks leave their notes. */
  Path home();

  /** An empty directory for this test alone. */
  Path work();

  /** A zombie has no command line. */
  static boolean runs(long pid) {
    return ProcessHandle.of(pid).flatMap(process -> process.info().command()).isPresent();
  }
}
