package dev.muster.core.shared.loop;

import java.util.function.LongSupplier;

/** A timer that can say when it is due, so that a wait can be explained. */
public interface Deadline extends Timer {
  /** When it expires, on the loop's monotonic clock, if this machine keeps running. */
  long deadline();

  static Deadline at(Timers timers, long moment, Runnable expired) {
    return of(() -> moment, timers.after(moment - timers.now(), expired));
  }

  /** A deadline whose cancellation cancels something else too. */
  static Deadline with(Deadline first, Timer second) {
    return of(
        first::deadline,
        () -> {
          first.cancel();
          second.cancel();
        });
  }

  private static Deadline of(LongSupplier due, Timer timer) {
    return new Deadline() {
      @Override
      public long deadline() {
        return due.getAsLong();
      }

      @Override
      public void cancel() {
        timer.cancel();
      }
    };
  }
}
