package dev.muster.jdbc.sample;

import static java.time.Duration.ofMinutes;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodeQuery;
import dev.muster.api.Scheduler;
import dev.muster.api.StepInfo;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Starts a sample's agents again, and carries its jobs on to their end. */
public final class Sequel {
  /** When a sample is opened, by the virtual clock: under a minute after it was left. */
  public static final Duration OPENING = ofMinutes(10);

  private Sequel() {}

  /** Returns a line for each step that was started, and then the {@link #outcomes}. */
  public static List<String> play(SampleCluster cluster, Map<String, AgentJournal> journals) {
    Scheduler scheduler = cluster.scheduler;
    journals.forEach(cluster::startAgent);
    // These get the ids of the jobs that have their keys, in the archive and in the journal.
    List<String> lines = new ArrayList<>();
    for (String key : List.of("archived", "recent", "new")) {
      JobSpec.Builder spec = JobSpec.command("true").requireNodes("plain").user("ann").key(key);
      lines.add("the key %s gives job %s".formatted(key, cluster.submit(spec).id()));
    }
    cluster.clock.advance(ofMinutes(2));
    cluster.await(scheduler.resume("prolog,changing"));
    jobs(cluster).stream()
        .filter(JobInfo::held)
        .filter(job -> job.state() == JobState.PENDING)
        .forEach(job -> cluster.await(scheduler.release(job.id())));
    cluster.clock.advance(ofMinutes(13));
    jobs(cluster).stream()
        .filter(job -> job.spec().name().equals("steps"))
        .forEach(job -> cluster.await(scheduler.finish(job.id(), ExitStatus.SUCCESS)));
    cluster.clock.advance(ofMinutes(1));

    cluster.tasks.starts.stream().sorted().forEach(lines::add);
    lines.addAll(outcomes(cluster));
    return lines;
  }

  /** A line for each job and node. */
  public static List<String> outcomes(SampleCluster cluster) {
    List<String> lines = new ArrayList<>();
    for (JobInfo job : jobs(cluster)) {
      lines.add(
          "job %s (%s) is %s with status %s after %d restarts; steps: %s"
              .formatted(
                  job.id(),
                  job.spec().name(),
                  job.state(),
                  job.exitStatus().map(status -> "" + status.shellCode()).orElse("none"),
                  job.restarts(),
                  job.steps().stream()
                      .collect(
                          Collectors.groupingBy(
                              StepInfo::state, TreeMap::new, Collectors.counting()))));
    }
    for (NodeInfo node : cluster.await(cluster.scheduler.nodes(NodeQuery.all())).items()) {
      lines.add(
          "node %s is %s in %s with %d CPUs taken; holds: %s"
              .formatted(
                  node.name(),
                  node.phase(),
                  node.bootId().orElse("no boot"),
                  node.allocatedCpus(),
                  node.holds().stream().map(hold -> hold.cause().name()).toList()));
    }
    return lines;
  }

  private static List<JobInfo> jobs(SampleCluster cluster) {
    return cluster.await(cluster.scheduler.jobs(JobQuery.all())).items();
  }
}
