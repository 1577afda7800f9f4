package dev.muster.slurm.srun;

import dev.muster.api.Channel;
import dev.muster.api.ExitStatus;
import dev.muster.api.JobId;
import dev.muster.api.OsText;
import dev.muster.api.Redirect;
import dev.muster.api.ResourceLimit;
import dev.muster.api.SchedulerException;
import dev.muster.slurm.BatchJob;
import dev.muster.slurm.Sbatch;
import dev.muster.slurm.SlurmConf;
import dev.muster.slurm.option.Options;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one {@code srun} or {@code salloc}, from its request to its exit status, on a thread that
 * may block. One that an earlier service began is run from the start again: each part finds what is
 * already done.
 */
final class Session implements JobSteps.Waiter {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);

  /**
   * What a session is told.
   *
   * @param key its step's
   * @param inherited whether an earlier service may have started that step
   * @param durable whether a later service may take over
   * @param propagated the limits that pass to its step unless {@code --propagate} names others
   */
  record Setting(String key, boolean inherited, boolean durable, Set<ResourceLimit> propagated) {}

  private final Client client;
  private final Venue venue;
  private final Setting setting;
  private final Executor threads;
  private final StepRun step;
  private @Nullable UserJobs userJobs;
  private boolean quiet;

  /** The status for an error of srun's own, and for a step that {@code --immediate} gave up on. */
  private int errorStatus = 1;

  private int busyStatus = 1;

  Session(Client client, Venue venue, Setting setting, Executor threads) {
    this.client = client;
    this.venue = venue;
    this.setting = setting;
    this.threads = threads;
    step = new StepRun(client, venue, setting, this, threads);
  }

  /** Returns when the client has ended: true if its FIFOs are fit for another. */
  boolean run() throws IOException, InterruptedException {
    try {
      if (client.meet(step, threads)) {
        Exit exit = serve();
        client.exit(exit.status().shellCode(), exit.message());
      }
    } finally {
      step.cleanUp();
      if (userJobs != null) {
        userJobs.close();
      }
    }
    return client.awaitEnd();
  }

  private Exit serve() throws IOException, InterruptedException {
    try {
      Request request = client.request();
      errorStatus = request.status("SLURM_EXIT_ERROR");
      busyStatus = request.status("SLURM_EXIT_IMMEDIATE");
      Call caller = new Call(client, request, venue.server());
      return request.command().equals("salloc") ? salloc(request, caller) : srun(request, caller);
    } catch (ClosedChannelException e) {
      throw e;
    } catch (IllegalArgumentException | SchedulerException | IOException e) {
      return Exit.of(errorStatus, "error: " + e.getMessage());
    } catch (ExecutionException e) {
      if (isDurable() && JobSteps.hasCode(e, SchedulerException.Code.CLOSED)) {
        step.steps().leave();
        throw new ClosedChannelException(); // The agent is going, and the next one will go on.
      }
      return Exit.of(
          errorStatus, "error: " + Objects.requireNonNullElse(e.getCause(), e).getMessage());
    } catch (RuntimeException e) { // A client that is told nothing would wait for another service.
      LOG.warn("An srun or salloc has failed", e);
      return Exit.of(errorStatus, "error: " + e);
    }
  }

  private Exit salloc(Request request, Call caller)
      throws IOException, InterruptedException, ExecutionException {
    Salloc salloc = new Salloc(client, request, venue, this);
    Optional<String> information = salloc.information();
    if (information.isPresent()) {
      return print(information.get());
    }
    quiet = StepCommand.isQuiet(request.command(), request.arguments());
    return salloc.run(connect(request), caller);
  }

  private Exit srun(Request request, Call caller)
      throws IOException, InterruptedException, ExecutionException {
    JobSteps steps = venue.job().orElse(null);
    StepPlan repeated = steps == null ? null : steps.lastPlan.find(request, setting.propagated);
    if (repeated != null) {
      quiet = repeated.options().has(Options.QUIET);
      return runStep(repeated);
    }
    StepCommand command = new StepCommand(request);
    quiet = command.options().has(Options.QUIET);
    Optional<String> information = command.information();
    if (information.isPresent()) {
      return print(information.get());
    }
    Optional<JobId> named = command.namedJob();
    if (steps != null && named.orElse(steps.job.id()).equals(steps.job.id())) {
      command.within(steps.job);
      long orders = client.ordersGiven();
      StepPlan plan = StepPlan.of(client, venue, command, request, setting.propagated, List.of());
      // A plan that took a question or a warning must be made anew, and a resumed one hides those.
      if (client.ordersGiven() == orders && !client.memo().hasStep()) {
        steps.lastPlan.keep(request, command.programArguments(), setting.propagated, plan);
      }
      return runStep(plan);
    }
    UserJobs jobs = connect(request);
    Set<ResourceLimit> propagated =
        jobs.conf().map(SlurmConf::propagatedLimits).orElse(setting.propagated);
    if (named.isPresent()) {
      return jobs.enter(
          named.get(),
          job -> {
            step.moveTo(jobs.stepsOf(job));
            command.within(step.steps().job);
            return runStep(StepPlan.of(client, venue, command, request, propagated, List.of()));
          });
    }
    command.alone();
    BatchJob allocation = Sbatch.parseRun(request.arguments()).readAllocation(caller);
    StepPlan plan = StepPlan.of(client, venue, command, request, propagated, allocation.warnings());
    return jobs.allocate(
        allocation,
        (holder, job) -> {
          step.moveTo(jobs.stepsOf(job));
          holder.cancelOn(step.abandoned); // This thread may be waiting for the output's reader.
          Exit exit = runStep(plan);
          if (step.abandoned.isDone()) {
            holder.cancel();
          } else {
            holder.finish(exit.status());
          }
          return exit;
        });
  }

  private Exit runStep(StepPlan plan) throws IOException, InterruptedException, ExecutionException {
    return step.run(plan, new StepRun.Manner(isDurable(), quiet, errorStatus, busyStatus));
  }

  private UserJobs connect(Request request) throws IOException, InterruptedException {
    UserJobs connected = new UserJobs(client, request, venue, this, step.abandoned);
    userJobs = connected;
    return connected;
  }

  /** Only a step of the job in which it is called outlives the service. */
  private boolean isDurable() {
    return setting.durable && userJobs == null;
  }

  private Exit print(String output) throws IOException {
    client.copy(Channel.STDOUT, Redirect.inherit());
    ByteBuffer text = ByteBuffer.wrap(OsText.encode(output));
    client.write(
        Channel.STDOUT,
        text.position((int) Math.min(text.limit(), client.bytesFromBefore(Channel.STDOUT))));
    return new Exit(
        step.abandoned.isDone() ? ExitStatus.signalled(step.abandoned.join()) : ExitStatus.SUCCESS,
        "");
  }

  @Override
  public boolean hasGivenUp() {
    return step.abandoned.isDone();
  }

  @Override
  public void explain(String wait) {
    if (!quiet) {
      client.say(wait);
    }
  }
}
