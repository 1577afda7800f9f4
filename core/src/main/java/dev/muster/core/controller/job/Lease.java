package dev.muster.core.controller.job;

import dev.muster.api.Wait;
import dev.muster.core.shared.loop.Loop;
import dev.muster.core.shared.loop.Silence;
import dev.muster.core.shared.loop.Text;
import dev.muster.core.shared.view.WaitView;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Cancels a job whose client has stopped renewing it, whether it is pending or running. */
final class Lease {
  private final JobMachine job;
  private final Loop loop;
  private final Duration length;
  private @Nullable Silence silence;
  private long renewedAt;
  private int renewals;

  Lease(JobMachine job, Duration length) {
    this.job = job;
    this.loop = job.jobs.machine.loop();
    this.length = length;
  }

  /** Counts from when the client is answered, which waits for the store. */
  void renew() {
    end();
    int renewal = renewals;
    job.jobs.machine.whenStored(
        () -> {
          if (renewal == renewals) {
            renewedAt = loop.now();
            silence = Silence.after(loop, length, this::expire);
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

  Optional<Wait> describe() {
    return Optional.ofNullable(silence)
        .map(
            running ->
                WaitView.of(loop, Wait.Kind.LEASE, renewedAt)
                    .job(job.id)
                    .until(Math.max(loop.now(), running.deadline()), "it will be cancelled"));
  }

  private void expire() {
    String reason = "its client did not renew its lease within " + Text.duration(length);
    job.cancel(Verdict.cancelled(reason));
  }
}
