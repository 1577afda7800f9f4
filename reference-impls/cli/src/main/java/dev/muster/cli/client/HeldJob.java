package dev.muster.cli.client;

import dev.muster.api.ExitStatus;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.cli.console.Invocation;
import dev.muster.cli.console.Signals;
import dev.muster.cli.console.Terminal;
import dev.muster.cli.job.JobRecord;
import dev.muster.slurm.SlurmConf;
import dev.muster.slurm.SlurmTasks;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ExitCode;

/** Sees an allocation from its submission to its end, around a command on this machine. */
final class HeldJob {
  private static final int RENEWALS_PER_LEASE = 4;
  private static final Duration LONGEST_RENEWAL = Duration.ofSeconds(10);

  /** Longer than a free cluster takes to grant an allocation, or to clean up after one. */
  private static final Duration MOMENT = Duration.ofSeconds(2);

  private final Connection controller;
  private final SlurmConf conf;
  private final Thread main = Thread.currentThread();
  private volatile @Nullable Process command;
  private volatile int signalStatus = 1;

  HeldJob(Connection controller, SlurmConf conf) {
    this.controller = controller;
    this.conf = conf;
  }

  /** Returns the command's exit status, but never 0 if the allocation ended before it did. */
  int run(JobSpec spec, List<String> words) throws IOException, InterruptedException {
    JobId id = controller.change(scheduler -> scheduler.submit(spec)).id();
    ScheduledExecutorService background = Executors.newScheduledThreadPool(2);
    try {
      Signals.handle(this::onSignal, "INT", "TERM", "HUP");
      renewLease(id, spec.lease().orElseThrow(), background);
      return hold(id, words, background);
    } catch (InterruptedException e) {
      Terminal.note("cancelling job " + id);
      giveUp(id);
      return signalStatus;
    } catch (IOException | RuntimeException e) {
      giveUp(id);
      throw e;
    } finally {
      background.shutdownNow();
    }
  }

  /** Ctrl-C is for the command, which has it from the terminal. */
  private void onSignal(String name) {
    Process running = command;
    if (!(name.equals("INT") && running != null && running.isAlive())) {
      signalStatus = ExitStatus.signalled(Signal.parse(name)).shellCode();
      main.interrupt();
    }
  }

  private void renewLease(JobId id, Duration lease, ScheduledExecutorService background) {
    long millis =
        Math.max(1, Math.min(lease.toMillis() / RENEWALS_PER_LEASE, LONGEST_RENEWAL.toMillis()));
    // A refusal means that the job is ending, which its completion tells.
    Runnable renew = () -> controller.scheduler().renew(id).exceptionally(refusal -> null).join();
    var unused = background.scheduleWithFixedDelay(renew, millis, millis, TimeUnit.MILLISECONDS);
  }

  private int hold(JobId id, List<String> words, ExecutorService background)
      throws IOException, InterruptedException {
    JobInfo granted = awaitGrant(id);
    if (granted.state() != JobState.RUNNING) {
      Terminal.error(JobRecord.of(granted).summary());
      return ExitCode.SOFTWARE;
    }
    Terminal.note("job " + id + " has " + granted.nodes());
    CompletableFuture<JobInfo> ended = watch(id, background);
    int status;
    try (SlurmTasks slurm = new SlurmTasks()) {
      slurm.configure(conf);
      slurm.connect(controller.scheduler());
      status =
          runCommand(
              words,
              slurm.allocationEnvironment(
                  granted, conf.config().clusterName(), Invocation.environment()),
              granted.spec().directory().orElse("."),
              ended);
    }
    Optional<JobInfo> lost =
        finish(id, status)
            ? Optional.empty()
            : Optional.of(controller.read(scheduler -> scheduler.job(id)));
    // So that whatever comes next in a script finds the job ended, unless an epilog takes long.
    ended.copy().completeOnTimeout(granted, MOMENT.toMillis(), TimeUnit.MILLISECONDS).join();
    lost.ifPresent(job -> Terminal.error(JobRecord.of(ended.getNow(job)).summary()));
    return lost.isPresent() ? Math.max(1, status) : status;
  }

  private JobInfo awaitGrant(JobId id) throws InterruptedException {
    Optional<JobInfo> soon =
        controller.follow(
            scheduler ->
                scheduler
                    .find(id)
                    .thenCompose(Job::started)
                    .thenApply(Optional::of)
                    .completeOnTimeout(Optional.empty(), MOMENT.toMillis(), TimeUnit.MILLISECONDS));
    if (soon.isPresent()) {
      return soon.get();
    }
    Terminal.note(controller.follow(scheduler -> scheduler.why(id)).toString());
    return controller.follow(scheduler -> scheduler.find(id).thenCompose(Job::started));
  }

  private CompletableFuture<JobInfo> watch(JobId id, ExecutorService background) {
    return CompletableFuture.supplyAsync(
        () -> {
          try {
            return controller.follow(scheduler -> scheduler.find(id).thenCompose(Job::completion));
          } catch (InterruptedException e) {
            throw new CompletionException(e);
          }
        },
        background);
  }

  /** The command does not outlive the allocation: it gets SIGTERM, and SIGKILL after KillWait. */
  private int runCommand(
      List<String> words,
      Map<String, String> environment,
      String directory,
      CompletableFuture<JobInfo> ended)
      throws IOException, InterruptedException {
    Process process = LocalCommand.start(words, environment, directory);
    command = process;
    try {
      CountDownLatch over = new CountDownLatch(1);
      var unused =
          CompletableFuture.anyOf(process.onExit(), ended)
              .whenComplete((first, failure) -> over.countDown());
      over.await();
    } finally {
      process.destroy();
      try {
        process.waitFor(conf.config().killWait().toMillis(), TimeUnit.MILLISECONDS);
      } finally {
        process.destroyForcibly();
      }
    }
    return process.waitFor();
  }

  /** Returns false if something else had ended the job. */
  private boolean finish(JobId id, int status) throws InterruptedException {
    ExitStatus exit = ExitStatus.exited(status);
    controller.follow(Connection::ping);
    controller.change(scheduler -> scheduler.finish(id, exit));
    return controller.follow(scheduler -> scheduler.job(id)).exitStatus().equals(Optional.of(exit));
  }

  private void giveUp(JobId id) throws InterruptedException {
    try {
      controller.changeOnce(scheduler -> scheduler.cancel(id));
    } catch (SchedulerException e) {
      Terminal.warning("job " + id + " is left to its lease: " + e.getMessage());
    }
  }
}
