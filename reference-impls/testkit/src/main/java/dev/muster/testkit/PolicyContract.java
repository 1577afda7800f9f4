package dev.muster.testkit;

import dev.muster.api.NodeSpec;
import dev.muster.api.spi.NodeChoice;
import dev.muster.api.spi.Policy;
import dev.muster.api.spi.QueuedJob;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What Muster relies on in a {@link Policy}. It is asked about made-up jobs and nodes. */
public abstract class PolicyContract extends Contract {
  private static final int MAX_CANDIDATES = 4096;

  /** A pass asks for 512 ranks, which at this pace stop the controller for half a second. */
  private static final Duration TOO_SLOW = Duration.ofMillis(1);

  private record Offer(NodeSpec node, int freeCpus, OptionalLong freeMemoryMb, int tasks)
      implements NodeChoice.Candidate {}

  private record Choice(QueuedJob job, List<Candidate> candidates) implements NodeChoice {}

  /** For subclasses. */
  protected PolicyContract() {}

  /** A new policy. */
  protected abstract Policy newPolicy() throws Exception;

  @Test
  void hasANameThatAConfigurationCanKeep() {
    Rule rule = rule("A stored configuration chooses a policy by a name that never changes.");
    Policy policy = policy();
    String name = rule.call("name()", policy::name);
    String next = rule.call("name()", policy()::name);
    rule.require(!name.isBlank(), "name() is blank");
    rule.require(name.equals(next), "One policy is named " + name + " and the next " + next);
    rule("It is asked when the controller is built.").call("backfills()", policy::backfills);
  }

  @Test
  void ranksEveryJob() {
    Policy policy = policy();
    Rule rule = rule("Give every job a number, or Muster ignores the policy for it.");
    for (QueuedJob job : SampleQueuedJob.all()) {
      String call = "rank() of " + job;
      rule.require(!rule.call(call, () -> policy.rank(job)).isNaN(), call + " is NaN");
    }
  }

  /** Judges the quickest of many calls, which a busy machine does not slow down. */
  @Test
  void ranksWithoutBlocking() {
    Policy policy = policy();
    QueuedJob job = SampleQueuedJob.all().get(0);
    Rule rule = rule("It runs on the controller's loop: fetch what it needs on another thread.");
    long quickest = Long.MAX_VALUE;
    for (int i = 0; i < 100 && quickest >= TOO_SLOW.toNanos(); i++) {
      long took =
          rule.call(
              "rank()",
              () -> {
                long start = System.nanoTime();
                policy.rank(job);
                return System.nanoTime() - start;
              });
      quickest = Math.min(quickest, took);
    }
    rule.require(quickest < TOO_SLOW.toNanos(), "Each of 100 calls to rank() took 1 ms or more");
  }

  @Test
  void prefersOnlyCandidatesAndEachOnce() {
    Policy policy = policy();
    List<NodeChoice.Candidate> offers =
        IntStream.rangeClosed(1, MAX_CANDIDATES).mapToObj(PolicyContract::offer).toList();
    List<SampleQueuedJob> jobs = SampleQueuedJob.all();
    prefer(policy, new Choice(jobs.get(0), offers));
    for (QueuedJob job : jobs) {
      prefer(policy, new Choice(job, offers.subList(0, 4)));
      prefer(policy, new Choice(job, offers.subList(5, 6)));
    }
  }

  private Policy policy() {
    return make("newPolicy()", this::newPolicy);
  }

  private void prefer(Policy policy, NodeChoice choice) {
    List<String> names =
        rule("The candidates cannot be modified, there may be just one, and their memory may not be"
                + " counted. With no preference, answer with an empty list.")
            .call("preferredNodes() for " + choice.job(), () -> policy.preferredNodes(choice));
    Set<String> candidates = new HashSet<>();
    choice.candidates().forEach(candidate -> candidates.add(candidate.node().name()));
    Set<String> seen = new HashSet<>();
    Rule rule = rule("Name only this call's candidates, each once, or Muster ignores the answer.");
    for (String name : names) {
      rule.require(candidates.contains(name), "preferredNodes() names " + name + ", no candidate");
      rule.require(seen.add(name), "preferredNodes() names " + name + " twice");
    }
  }

  /** Neighbours are alike in their CPUs, and every other one has no memory counted. */
  private static NodeChoice.Candidate offer(int number) {
    NodeSpec.Builder node = SampleJob.node(number).toBuilder().cpus(8);
    int free = 2 + number / 2 % 7;
    return number % 2 == 0
        ? new Offer(node.build(), free, OptionalLong.empty(), 2)
        : new Offer(node.memoryMb(8192).build(), free, OptionalLong.of(4096), 2);
  }
}
