package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How a task ended: with a code or by a signal. {@code exit 137} and SIGKILL are not equal. */
public final class ExitStatus {
  /** Exit code 0. */
  public static final ExitStatus SUCCESS = new ExitStatus(0, null);

  private final int code;
  private final @Nullable Signal signal;

  private ExitStatus(int code, @Nullable Signal signal) {
    this.code = code;
    this.signal = signal;
  }

  /** The task exited by itself, with a code from 0 to 255. */
  public static ExitStatus exited(int code) {
    return code == 0 ? SUCCESS : new ExitStatus(Checks.range("an exit code", code, 0, 255), null);
  }

  /** A signal ended the task. */
  public static ExitStatus signalled(Signal signal) {
    return new ExitStatus(0, requireNonNull(signal));
  }

  /** The exit code; 0 if a signal ended the task. */
  public int code() {
    return code;
  }

  /** The signal that ended the task, if one did. */
  public Optional<Signal> signal() {
    return Optional.ofNullable(signal);
  }

  /** Whether the task exited by itself with code 0. */
  public boolean succeeded() {
    return code == 0 && signal == null;
  }

  /** The status as a shell shows it: the code, or 128 plus the signal. */
  public int shellCode() {
    return signal == null ? code : 128 + signal.number();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ExitStatus status
        && status.code == code
        && Objects.equals(status.signal, signal);
  }

  @Override
  public int hashCode() {
    return Objects.hash(code, signal);
  }

  /** For example {@code exit code 3} or {@code SIGKILL}. */
  @Override
  public String toString() {
    return signal == null ? "exit code " + code : signal.toString();
  }
}
