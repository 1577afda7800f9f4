package dev.muster.cli;

import static dev.muster.cli.TestCluster.await;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.api.Event;
import dev.muster.api.Explanation;
import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.NodeInfo;
import dev.muster.api.NodePhase;
import dev.muster.api.Scheduler;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterEach;

/** Stories with a site's scripts, which note in one log what ran on which node. */
abstract class SiteStories {
  /** No timer fires during a test, so whatever happens does so on an event. */
  static final String WITHOUT_TIMERS =
      "RetryInterval=1h RelayTimeout=1h SlurmdTimeout=1h PluginTimeout=1h\n";

  Story story;
  private final List<AutoCloseable> opened = new ArrayList<>();

  /** A FIFO at which scripts wait until the test lets them pass. */
  record Gate(Path path, RandomAccessFile file) {
    String waitCommand() {
      return "read _ < '" + path + "'";
    }

    void admit(int scripts) throws IOException {
      file.write("\n".repeat(scripts).getBytes(UTF_8));
    }
  }

  @AfterEach
  void closeWhatWasOpened() throws Exception {
    for (AutoCloseable each : opened) {
      each.close();
    }
  }

  Gate gate() throws Exception {
    Path path = story.directory().resolve("gate" + opened.size());
    Muster.fifo(path);
    Gate gate = new Gate(path, new RandomAccessFile(path.toFile(), "rw"));
    opened.add(gate.file());
    return gate;
  }

  /** The text of a script that starts in the working directory, with $N, $JOB and {@code log}. */
  String scriptText(String body) {
    return "#!/bin/sh\ncd '%s'\nN=$SLURMD_NODENAME JOB=$SLURM_JOB_ID\nlog() { echo \"$*\" >> log; }\n%s\n"
        .formatted(story.directory(), body);
  }

  /** Puts such a script beside the configuration. */
  void script(String name, String body) {
    story.siteFile(name, scriptText(body));
  }

  Scheduler scheduler() throws Exception {
    return story.scheduler();
  }

  /** The cluster's events, from its first and as they come. */
  List<Event> events() throws Exception {
    List<Event> events = new CopyOnWriteArrayList<>();
    opened.add(scheduler().subscribe(0, events::add));
    return events;
  }

  List<String> log() throws IOException {
    Path log = story.directory().resolve("log");
    return Files.exists(log) ? Files.readAllLines(log) : List.of();
  }

  /** Waits for a line that starts so, and gives the rest of it. */
  String awaitLog(String start) throws Exception {
    await("the log has " + start, () -> log().stream().anyMatch(line -> line.startsWith(start)));
    return log().stream()
        .filter(line -> line.startsWith(start))
        .findFirst()
        .orElseThrow()
        .substring(start.length())
        .strip();
  }

  static boolean runs(String pid) {
    return OnSharedCluster.runs(Long.parseLong(pid));
  }

  NodeInfo node(String name) throws Exception {
    return scheduler().node(name).get();
  }

  NodeInfo awaitNode(String name, Predicate<NodeInfo> condition) throws Exception {
    return awaitValue(() -> node(name), condition, () -> scheduler().why(name).get());
  }

  NodeInfo awaitIdle(String name) throws Exception {
    return awaitNode(
        name,
        node -> node.phase() == NodePhase.UP && node.flags().isEmpty() && node.jobs().isEmpty());
  }

  NodeInfo awaitDrained(String name) throws Exception {
    return awaitNode(name, node -> node.phase() == NodePhase.UP && !node.holds().isEmpty());
  }

  NodeInfo awaitReboot(NodeInfo before) throws Exception {
    return awaitNode(
        before.name(), now -> now.phase() == NodePhase.UP && !now.bootId().equals(before.bootId()));
  }

  JobInfo awaitJob(Job job, Predicate<JobInfo> condition) throws Exception {
    return awaitValue(() -> scheduler().job(job.id()).get(), condition, () -> why(job));
  }

  JobInfo awaitRequeue(Job job) throws Exception {
    return awaitJob(job, info -> info.state() == JobState.PENDING && info.restarts() == 1);
  }

  Explanation awaitWhy(Job job, String words) throws Exception {
    return awaitValue(() -> why(job), why -> why.toString().contains(words), () -> why(job));
  }

  Explanation why(Job job) throws Exception {
    return scheduler().why(job.id()).get();
  }

  JobState outcome(Job job) throws Exception {
    return awaitJob(job, info -> info.state().isEnded()).state();
  }

  /** Submits a job, and gives the state in which it ends. */
  JobState outcome(String... arguments) throws Exception {
    return outcome(story.submit(arguments));
  }

  private static <T> T awaitValue(
      Callable<T> value, Predicate<T> condition, Callable<Explanation> why) throws Exception {
    AtomicReference<T> last = new AtomicReference<>();
    try {
      await(
          "it is as expected",
          () -> {
            last.set(value.call());
            return condition.test(last.get());
          });
    } catch (AssertionError e) {
      throw new AssertionError(why.call() + "\n" + why.call().history(), e);
    }
    return last.get();
  }
}
