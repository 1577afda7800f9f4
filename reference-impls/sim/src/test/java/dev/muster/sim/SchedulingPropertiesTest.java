package dev.muster.sim;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.muster.api.Job;
import dev.muster.api.JobInfo;
import dev.muster.api.JobSpec;
import dev.muster.api.Partition;
import dev.muster.api.PriorityFactor;
import dev.muster.api.Quota;
import dev.muster.api.SchedulerException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What scheduling promises on any site. The property {@code muster.sites} tries more of them. */
class SchedulingPropertiesTest extends QueueStory {
  private static final Duration LONGEST = ofMinutes(RandomSite.LONGEST_MINUTES);

  private RandomSite site;

  static LongStream manySites() {
    return LongStream.range(0, Long.getLong("muster.sites", 40));
  }

  static LongStream fewSites() {
    return manySites().filter(seed -> seed % 10 == 0);
  }

  static Stream<Arguments> policiesOnFewSites() {
    return Stream.of("fcfs", "easy", "responsive")
        .flatMap(policy -> fewSites().mapToObj(seed -> Arguments.of(policy, seed)));
  }

  @ParameterizedTest
  @MethodSource("manySites")
  void aBackfilledJobNeverDelaysThePlannedStartOfTheFirst(long seed) {
    open(seed);
    List<Job> waiting = new ArrayList<>();
    Map<Job, Instant> promises = new LinkedHashMap<>();
    int backfilled = 0;
    for (int round = 0; round < 100 || backfilled == 0; round++) {
      assertThat(round).as("rounds with no backfill").isLessThan(1000);
      while (waiting.size() < 10) {
        waiting.add(submitOneThatFits(site::anyJob));
      }
      advance(Duration.ZERO);
      Job first = waiting.stream().filter(job -> !job.started().isDone()).findFirst().orElse(null);
      if (first != null) {
        Instant planned = why(first).estimatedStart().orElseThrow();
        promises.merge(first, planned, (old, next) -> old.isBefore(next) ? old : next);
        backfilled +=
            (int)
                waiting.stream()
                    .skip(waiting.indexOf(first))
                    .filter(job -> job.started().isDone())
                    .count();
      }
      waiting.removeIf(job -> job.started().isDone());
      advance(ofSeconds(site.random.nextInt(1, 240)));
    }

    promises.forEach(
        (job, planned) ->
            assertThat(await(job.started()).startTime().orElseThrow())
                .as("the start of job %s", job.id())
                .isBeforeOrEqualTo(planned.plus(MOMENT)));
  }

  @ParameterizedTest
  @MethodSource("policiesOnFewSites")
  void noJobStarvesBehindAnEndlessStreamOfFavouredOnes(String policy, long seed) {
    Duration limit = ofHours(2);
    scheduling
        .policy(policy)
        .starvationLimit(limit)
        .partition(Partition.named("main").build())
        .partition(Partition.named("side").build());
    open(seed);
    keepQueued(2 * site.cpus(), () -> favoured().priority(1_000_000), info -> {});
    List<Job> humble = new ArrayList<>();
    for (String partition : List.of("main", "side")) {
      humble.add(submit(wholeSite().partitions(partition)));
      humble.add(submitOneThatFits(() -> site.anyJob().partitions(partition)));
    }

    advance(limit.minusMinutes(1));
    assertThat(humble.get(0).started()).as("the stream keeps it out").isNotDone();

    // From then on each waits for what runs, and for the humble job before it.
    advance(LONGEST.multipliedBy(2L * humble.size()));
    assertThat(humble).allSatisfy(job -> assertThat(job.started()).as("job %s", job.id()).isDone());
  }

  @ParameterizedTest
  @MethodSource("fewSites")
  void responsiveLetsNoJobStarveEvenWithoutTheLimit(long seed) {
    scheduling.policy("responsive").starvationLimit(Duration.ofDays(365));
    open(seed);
    keepQueued(2 * site.cpus(), () -> job(1, 20).user("favoured"), info -> {});
    Job humble = submit(job(site.cpus(), 20));

    // Its ratio is less by its size, and doubles every four hours.
    Duration even = ofMinutes(Math.round(4 * 60 * Math.log(site.cpus()) / Math.log(2)));
    advance(even.minusHours(1));
    assertThat(humble.started()).isNotDone();
    advance(ofHours(3));
    assertThat(humble.started()).isDone();
  }

  @ParameterizedTest
  @MethodSource("fewSites")
  void useConvergesOnTheSharesOfAccountsAndTheirUsers(long seed) {
    Map<String, Double> entitled = configureShares(new SplittableRandom(seed));
    scheduling.weight(PriorityFactor.FAIR_SHARE, 1000).usageHalfLife(ofHours(12));
    open(seed);
    Map<String, Double> used = new HashMap<>();
    for (String user : entitled.keySet()) {
      int cpus = site.random.nextInt(1, 3);
      keepQueued(
          site.cpus(),
          () -> site.timed().user(user).tasks(cpus).memoryPerCpuMb(100),
          info -> {
            Duration ran =
                Duration.between(info.startTime().orElseThrow(), info.endTime().orElseThrow());
            used.merge(user, (double) cpus * ran.toSeconds(), Double::sum);
          });
    }

    advance(ofHours(4));
    used.clear();
    advance(ofHours(24));

    double all = used.values().stream().mapToDouble(Double::doubleValue).sum();
    entitled.forEach(
        (user, share) ->
            assertThat(used.getOrDefault(user, 0.0) / all).as(user).isCloseTo(share, within(0.02)));
  }

  /** Two accounts of two users each, and a user with none. Gives what each user is entitled to. */
  private Map<String, Double> configureShares(SplittableRandom random) {
    int[] top = random.ints(3, 1, 8).toArray();
    double all = IntStream.of(top).sum();
    Map<String, Double> entitled = new LinkedHashMap<>(Map.of("loner", top[2] / all));
    scheduling.user("loner", Quota.unlimited().shares(top[2]));
    for (int account = 0; account < 2; account++) {
      String[] users = {"ann" + account, "bob" + account};
      int[] own = random.ints(2, 1, 6).toArray();
      scheduling.account("lab" + account, Quota.unlimited().shares(top[account]), users);
      for (int i = 0; i < 2; i++) {
        scheduling.user(users[i], Quota.unlimited().shares(own[i]));
        entitled.put(users[i], top[account] / all * own[i] / (own[0] + own[1]));
      }
    }
    return entitled;
  }

  private void open(long seed) {
    site = new RandomSite(seed);
    site.nodes.forEach(parts::node);
    scheduling.license("solver", site.licenses);
    start();
  }

  private JobSpec.Builder favoured() {
    JobSpec.Builder job = site.timed().user("favoured").memoryPerCpuMb(250);
    return site.random.nextInt(8) == 0 ? job.license("solver", 1) : job;
  }

  private JobSpec.Builder wholeSite() {
    return site.timed().tasks(site.cpus()).license("solver", site.licenses);
  }

  /** Submits so many jobs, and another whenever one ends. */
  private void keepQueued(int count, Supplier<JobSpec.Builder> spec, Consumer<JobInfo> ended) {
    for (int i = 0; i < count; i++) {
      var unused =
          scheduler
              .submit(spec.get().build())
              .thenCompose(Job::completion)
              .thenAccept(ended.andThen(info -> keepQueued(1, spec, ended)));
    }
  }

  private Job submitOneThatFits(Supplier<JobSpec.Builder> specs) {
    while (true) {
      try {
        return submit(specs.get());
      } catch (SchedulerException refusal) {
        assertThat(refusal.code()).isEqualTo(SchedulerException.Code.UNSATISFIABLE);
      }
    }
  }
}
