package dev.muster.cli;

import org.slf4j.LoggerFactory;

/** Runs the command twice: to let it set up logging, and then with an error logged as by a loop. */
public final class SimWithABug {
  private SimWithABug() {}

  public static void main(String[] arguments) {
    Main.execute(arguments);
    LoggerFactory.getLogger(SimWithABug.class)
        .error("a loop failed", new IllegalStateException("a bug"));
    System.exit(Main.execute(arguments));
  }
}
