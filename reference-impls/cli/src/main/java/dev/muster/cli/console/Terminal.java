package dev.muster.cli.console;

import dev.muster.api.OsText;
import java.io.PrintStream;
import org.jspecify.annotations.Nullable;

/** Results go to standard output and all else to standard error, as UTF-8 in any locale. */
public final class Terminal {
  private Terminal() {}

  public static void result(String lines) {
    print(System.out, lines);
    if (System.out.checkError()) {
      throw new IllegalStateException("cannot write to standard output");
    }
  }

  public static void note(String message) {
    print(System.err, "muster: " + message);
  }

  public static void warning(String message) {
    note("warning: " + oneLine(message));
  }

  public static void error(@Nullable String message) {
    note("error: " + oneLine(String.valueOf(message)));
  }

  private static String oneLine(String message) {
    return message.strip().replaceAll("\\s*\\R\\s*", " | ");
  }

  private static void print(PrintStream stream, String lines) {
    stream.writeBytes(OsText.encode(lines + "\n"));
    stream.flush();
  }
}
