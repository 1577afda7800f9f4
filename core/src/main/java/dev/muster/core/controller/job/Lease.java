package dev.muster.core.controller.job;

import dev.muster.api.JobId;
import dev.muster.api.JobState;
import dev.muster.api.Wait;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Machine;
import dev.muster.core.shared.loop.Silence;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.view.WaitView;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Cancels a job whose client has stopped renewing it, whether it is pending or running. */
final class Lease {
  private final Machine machine;
  private final Loop loop;
  private final Duration length;
  private final Runnable expired;
  private @Nullable Silence silence;
  private long renewedAt;
  private int renewals;

  Lease(Machine machine, Duration length, Consumer<Verdict> cancel) {
    this.machine = machine;
    this.loop = machine.loop();
    this.length = length;
    this.expired =
        () ->
            cancel.accept(
                Verdict.of(
                    JobState.CANCELLED,
                    "its client did not renew its lease within " + Text.duration(length)));
  }

  /** Counts from when the client is answered, which waits for the store. */
  void renew() {
    end();
    int renewal = renewals;
    machine.whenStored(
        () -> {
          if (renewal == renewals) {
            renewedAt = loop.now();
            silence = Silence.after(loop, length, expired);
          }
        });
  }

  void end() {
    renewals++;
    if (silence != null) {
      silence.cancel();
      silence = null;
    }
  }

  Optional<Wait> describe(JobId job) {
    return Optional.ofNullable(silence)
        .map(
            running ->
                WaitView.of(loop, Wait.Kind.LEASE, renewedAt)
                    .job(job)
                    .until(Math.max(loop.now(), running.deadline()), "it will be cancelled"));
  }
}
