package dev.muster.cli;

import dev.muster.api.Event;
import dev.muster.api.Explanation;
import dev.muster.api.Job;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.Scheduler;
import dev.muster.api.Signal;
import dev.muster.api.Subscription;
import dev.muster.api.Wait;
import java.time.Duration;
import java.util.HashSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Sees the one job of an embedded cluster to its end, and tells the user what they need to know on
 * the way. Signals and events come from other threads, and are acted on by the one in {@link #run}.
 */
final class JobWatcher {
  private static final Duration PATIENCE = Duration.ofSeconds(3);
  private static final int WAITS_SHOWN = 3;

  private sealed interface News {}

  private record Signalled(String name) implements News {}

  private record Happened(Event event) implements News {}

  private record Ended() implements News {}

  /** Holds a few entries for each node and attempt: the events of steps stay out. */
  private final BlockingQueue<News> news = new LinkedBlockingQueue<>();

  private final Set<String> explainedStates = new HashSet<>();
  private final Set<String> warnedOf = new HashSet<>();
  private @Nullable String firstNodeFault;
  private @Nullable String whyCancelled;
  private int signals;

  void onSignal(String name) {
    news.add(new Signalled(name));
  }

  JobRecord run(Scheduler scheduler, JobSpec spec) throws InterruptedException {
    try (Subscription events = scheduler.subscribe(this::onEvent)) {
      Job job = scheduler.submit(spec).join();
      CompletableFuture<JobInfo> completion =
          job.completion().whenComplete((info, failure) -> news.add(new Ended()));
      while (true) {
        // No event says that a wait has grown long, or that a requeued job's pause is over.
        News next = news.poll(1, TimeUnit.SECONDS);
        if (next instanceof Ended) {
          return record(scheduler, completion.join());
        } else if (next instanceof Signalled signal) {
          interrupt(scheduler, job.id(), signal.name());
        } else if (next instanceof Happened happened) {
          warnOfFault(happened.event());
        } else {
          explainLongWait(scheduler, job.id());
        }
        cancelIfStranded(scheduler, job.id());
      }
    }
  }

  private void onEvent(Event event) {
    if (isNodeFault(event) || event.type() == Event.Type.JOB_STATE) {
      news.add(new Happened(event));
    }
  }

  private static boolean isNodeFault(Event event) {
    return event.type() == Event.Type.NODE_DRAINED || event.type() == Event.Type.NODE_DOWN;
  }

  private void cancelIfStranded(Scheduler scheduler, JobId job) {
    if (firstNodeFault != null && whyCancelled == null && isStranded(scheduler, job)) {
      whyCancelled = "too few nodes are left, since " + firstNodeFault;
      scheduler.cancel(job).join();
    }
  }

  /** Nobody can resume the nodes of an embedded cluster, so this wait would never end. */
  private static boolean isStranded(Scheduler scheduler, JobId job) {
    return scheduler.why(job).join().waits().stream()
        .anyMatch(wait -> wait.kind() == Wait.Kind.NODES_UNAVAILABLE);
  }

  private void interrupt(Scheduler scheduler, JobId job, String signal) {
    if (signals++ == 0) {
      Terminal.note("cancelling job " + job + "; interrupt again to kill it at once");
      if (scheduler.job(job).join().state() != JobState.COMPLETING && whyCancelled == null) {
        whyCancelled = "muster was interrupted by SIG" + signal;
      }
      scheduler.cancel(job).join();
    } else {
      // This is refused only if the job has ended meanwhile.
      scheduler.signal(job, Signal.KILL).exceptionally(refusal -> null).join();
    }
  }

  private void explainLongWait(Scheduler scheduler, JobId job) {
    if (scheduler.waits(PATIENCE).join().stream().anyMatch(JobWatcher::isSurprising)) {
      Explanation why = scheduler.why(job).join();
      if (explainedStates.add(why.state())) {
        Terminal.note(why.waits().size() <= WAITS_SHOWN ? why.toString().strip() : brief(job, why));
      }
    }
  }

  private static String brief(JobId job, Explanation why) {
    return why.waits().stream()
        .filter(JobWatcher::isSurprising)
        .limit(WAITS_SHOWN)
        .map(Wait::toString)
        .collect(
            Collectors.joining(
                " ", "Job " + job + " is " + why.state() + ". Among its waits: ", ""));
  }

  /** srun reports a step that waits for CPUs, and a slow reader is the script's own affair. */
  private static boolean isSurprising(Wait wait) {
    return wait.job().isPresent()
        && wait.kind() != Wait.Kind.RUNNING
        && wait.kind() != Wait.Kind.OUTPUT
        && !(wait.kind() == Wait.Kind.RESOURCES && wait.step().isPresent());
  }

  private JobRecord record(Scheduler scheduler, JobInfo job) {
    // An event may be delivered after the job's end, so the last drains are read from the nodes.
    for (NodeInfo node :
        scheduler.nodes(NodeQuery.all().limit(RunCommand.MAX_NODES)).join().items()) {
      if (!warnedOf.contains(node.name())) {
        node.reason().ifPresent(reason -> Terminal.warning(fault(node.name(), "drained", reason)));
      }
    }
    boolean byUs = job.state() == JobState.CANCELLED && whyCancelled != null;
    return new JobRecord(job, byUs ? Optional.ofNullable(whyCancelled) : job.reason());
  }

  private void warnOfFault(Event event) {
    if (!isNodeFault(event)) {
      return;
    }
    String node = event.node().orElseThrow();
    String state = event.type() == Event.Type.NODE_DOWN ? "down" : "drained";
    String fault = fault(node, state, event.message());
    warnedOf.add(node);
    Terminal.warning(fault);
    firstNodeFault = Objects.requireNonNullElse(firstNodeFault, fault);
  }

  private static String fault(String node, String state, String reason) {
    return node + " is " + state + ": " + reason;
  }
}
