package dev.muster.api;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A POSIX signal, numbered as on Linux. */
public final class Signal {
  private static final int MAX_NUMBER = 64;
  private static final List<String> NAMES =
      List.of(
          "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
          "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG",
          "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS");

  /** SIGHUP. */
  public static final Signal HUP = new Signal(1);

  /** SIGINT. */
  public static final Signal INT = new Signal(2);

  /** SIGKILL. */
  public static final Signal KILL = new Signal(9);

  /** SIGUSR1. */
  public static final Signal USR1 = new Signal(10);

  /** SIGUSR2. */
  public static final Signal USR2 = new Signal(12);

  /** SIGTERM. */
  public static final Signal TERM = new Signal(15);

  /** SIGCONT. */
  public static final Signal CONT = new Signal(18);

  /** SIGSTOP. */
  public static final Signal STOP = new Signal(19);

  private final int number;

  private Signal(int number) {
    this.number = number;
  }

  /** The signal with this number, from 1 to 64. */
  public static Signal of(int number) {
    return new Signal(Checks.range("a signal number", number, 1, MAX_NUMBER));
  }

  /** Reads {@code TERM}, {@code SIGTERM} or {@code 15}, in any letter case. */
  public static Signal parse(String text) {
    String name = text.strip().toUpperCase(Locale.ROOT).replaceFirst("^SIG", "");
    if (name.matches("[0-9]{1,9}")) {
      return of(Integer.parseInt(name));
    }
    if (!NAMES.contains(name)) {
      throw new IllegalArgumentException(Checks.quote(text) + " is not a signal");
    }
    return of(NAMES.indexOf(name) + 1);
  }

  /** The number on Linux. */
  public int number() {
    return number;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Signal signal && signal.number == number;
  }

  @Override
  public int hashCode() {
    return number;
  }

  /** For example {@code SIGTERM}. */
  @Override
  public String toString() {
    return "SIG" + (number <= NAMES.size() ? NAMES.get(number - 1) : Integer.toString(number));
  }
}
