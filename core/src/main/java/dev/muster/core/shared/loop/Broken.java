package dev.muster.core.shared.loop;

import static java.util.Objects.requireNonNull;

/** Carries a fault up to the loop, so that nothing on the way takes it for a refusal. */
public final class Broken extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final transient Subject subject;

  private Broken(Subject subject, Throwable cause) {
    super(cause);
    this.subject = subject;
  }

  /** A fault that has a subject already keeps it, since that is nearer to the cause. */
  public static Broken of(Subject subject, Throwable thrown) {
    if (thrown instanceof Broken inner) {
      return inner.subject.equals(Subject.NONE) ? new Broken(subject, inner.fault()) : inner;
    }
    return new Broken(subject, thrown);
  }

  public Subject subject() {
    return subject;
  }

  public Throwable fault() {
    return requireNonNull(getCause());
  }
}
