package dev.muster.sim.faults;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;

import dev.muster.api.JobArray;
import dev.muster.api.JobId;
import dev.muster.api.JobInfo;
import dev.muster.api.JobQuery;
import dev.muster.api.JobSpec;
import dev.muster.api.JobState;
import dev.muster.api.JobUpdate;
import dev.muster.api.NodeSpec;
import dev.muster.api.PrologFlag;
import dev.muster.api.Quota;
import dev.muster.api.QuotaOwner;
import dev.muster.api.spi.JobContext;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A queue of short jobs that is deep enough to be staged, and the trouble that it meets. It is an
 * array, or separate jobs where those can be stowed.
 */
final class Burst {
  static final String PROGRAM = "short";

  /** The keys of separate jobs begin so. Each has an environment of its own. */
  static final String STOWED = "stowed";

  static final int ENVIRONMENT_LENGTH = 10_000;

  /** It stows most of the separate jobs, and need forget none, which checks would take for lost. */
  static final int SMALL_HEAP = 24 << 20;

  private static final int MOST_SEPARATE_JOBS = 110;

  private static final Duration LOOK = ofMillis(100);

  private final World world;
  private final Dice dice;
  private final Saboteur saboteur;
  private final Wishes wishes;
  private int looksLeft = 100;
  private int strikesLeft;

  Burst(World world, Saboteur saboteur, Wishes wishes) {
    this.wishes = wishes;
    this.world = world;
    this.dice = world.dice;
    this.saboteur = saboteur;
    strikesLeft = dice.between(1, 4);
  }

  /** Whether a run's cluster stages jobs. */
  static boolean suits(World world) {
    return !world.equipment.epilog() && !world.config.prologFlags().contains(PrologFlag.ALLOC);
  }

  static boolean has(JobContext job) {
    return has(job.spec());
  }

  static boolean has(JobSpec job) {
    return job.program().name().equals(PROGRAM);
  }

  static boolean isStaged(JobInfo job) {
    return job.state() == JobState.PENDING
        && job.reason().orElse("").startsWith("it is staged on ");
  }

  void submit() {
    JobSpec.Builder task = JobSpec.command(PROGRAM).memoryPerNodeMb(100).requeue(true);
    if (dice.chance(0.5)) {
      task.timeLimit(ofSeconds(dice.between(1, 5)));
    }
    if (world.equipment.scheduling()) {
      task.user(dice.oneOf(Site.USERS)).partitions(dice.oneOf(Site.PARTITIONS));
    }
    JobSpec like = task.build();
    int tasks = 70 + 4 * world.nodes.stream().mapToInt(NodeSpec::cpus).sum();
    if (world.stowsJobs) {
      for (int i = Math.min(tasks, MOST_SEPARATE_JOBS); i > 0; i--) {
        submit(like.toBuilder().priority(3), STOWED + i, i == 1 ? job -> look(like) : job -> {});
      }
      return;
    }
    submit(
        task.array(JobArray.parse("1-" + tasks)).priority(3),
        "burst",
        array -> {
          world.jobs.add(array);
          look(like);
        });
  }

  private void submit(JobSpec.Builder spec, String key, Consumer<JobId> then) {
    JobSpec keyed = spec.key(key).environment(Workload.environmentOf(world, key)).build();
    world.insist(
        "a submission",
        scheduler -> scheduler.submit(keyed),
        job -> {
          world.promises.submitted(key, job.id());
          then.accept(job.id());
        });
  }

  /** Waits for tasks to be staged, and strikes at one that is about to start, or at its node. */
  private void look(JobSpec like) {
    if (looksLeft-- > 0 && strikesLeft > 0) {
      world.after(
          LOOK.plus(dice.upTo(LOOK)),
          () ->
              world.ask(
                  "the staged jobs",
                  world.scheduler().jobs(JobQuery.all().inState(JobState.PENDING)),
                  page -> {
                    List<JobInfo> staged =
                        page.items().stream().filter(Burst::isStaged).limit(4).toList();
                    if (!staged.isEmpty()) {
                      strike(dice.oneOf(staged), like);
                    }
                    look(like);
                  }));
    }
  }

  private void strike(JobInfo job, JobSpec like) {
    strikesLeft--;
    world.tally.count(Fault.STRIKE_AT_STAGED_JOB);
    String node = job.reason().orElseThrow().split("[ ,]", -1)[4];
    // Few runs with scheduling rules get as far as staging, so those change them more often.
    switch (world.equipment.scheduling() && dice.chance(0.4) ? 6 : dice.between(1, 12)) {
      case 1 -> submit(like.toBuilder().priority(4), "rival", world.staging::rivalQueued);
      case 2 ->
          saboteur.strikeAtJob(dice.chance(0.7) ? job.id() : job.id().array().orElse(job.id()));
      case 3 -> {
        if (world.allows(Fault.UPDATE_JOB)) {
          world.updates.ask(job.id(), JobUpdate.builder().timeLimit(ofSeconds(1)).build());
        }
      }
      case 4 -> {
        if (world.equipment.scheduling()) {
          wishes.reserve();
        }
      }
      case 5 -> amidSilence(node, () -> new Administrator(world).drain(node));
      case 6 -> amidSilence(node, () -> tightenRules(like));
      case 7 -> amidSilence(node, () -> saboteur.strikeAtJob(job.id()));
      default -> saboteur.strikeAt(Optional.of(node), Optional.of(job.id()));
    }
  }

  private void tightenRules(JobSpec like) {
    Administrator administrator = new Administrator(world);
    if (like.user().isPresent() && dice.chance(0.5)) {
      administrator.setQuota(
          QuotaOwner.user(like.user().get()), Quota.unlimited().maxRunningJobs(1));
    } else {
      administrator.reconfigure();
    }
  }

  /** An order about staged jobs is hardest to keep when their node is slow to hear of it. */
  private void amidSilence(String node, Runnable order) {
    if (dice.chance(0.5)) {
      Duration time = dice.upTo(ofSeconds(15)).plus(LOOK);
      world.cluster().note("hold the traffic of " + node + " for " + time);
      world.harmed.add(node);
      world.disturb(time);
      world.cluster().network().hold(node, time);
    }
    order.run();
  }
}
