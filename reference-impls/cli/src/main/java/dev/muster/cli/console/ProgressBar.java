package dev.muster.cli.console;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** One line on standard error that is redrawn as work goes on, if that is a terminal. */
public final class ProgressBar implements AutoCloseable {
  private static final int WIDTH = 30;
  private static final String CLEAR_LINE = "\r\033[K";

  private final long total;
  private final String unit;
  private final boolean visible = standardErrorIsTerminal();

  public ProgressBar(long total, String unit) {
    this.total = total;
    this.unit = unit;
    show(0);
  }

  public void show(long done) {
    int filled = (int) (WIDTH * (double) done / total);
    draw(
        String.format(
            Locale.ROOT,
            "[%-" + WIDTH + "s] %,d of %,d %s",
            "#".repeat(filled),
            done,
            total,
            unit));
  }

  @Override
  public void close() {
    draw("");
  }

  private void draw(String line) {
    if (visible) {
      System.err.print(CLEAR_LINE + line);
      System.err.flush();
    }
  }

  /** {@code System.console()} knows only of standard input and output. */
  private static boolean standardErrorIsTerminal() {
    try {
      String device = Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString();
      return (device.startsWith("/dev/pts/") || device.startsWith("/dev/tty"))
          && !"dumb".equals(System.getenv("TERM"));
    } catch (IOException e) {
      return false;
    }
  }
}
