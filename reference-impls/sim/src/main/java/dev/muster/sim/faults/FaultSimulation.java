package dev.muster.sim.faults;

import dev.muster.sim.logging.LoggedErrors;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Runs random clusters under random faults, one for each seed, and checks Muster's invariants. */
public final class FaultSimulation {
  private static final int BATCH = 200;
  private static final int MOST_VIOLATIONS = 5;

  private FaultSimulation() {}

  /**
   * Runs consecutive seeds on all cores. The report depends on the seeds alone. It stops early once
   * five seeds have failed, or the calling thread is interrupted.
   *
   * @param progress told now and then, on the calling thread, how many seeds have been run
   * @throws IllegalArgumentException if there are no seeds, or the last is beyond a {@code long}
   */
  public static SimulationReport run(long firstSeed, long seeds, LongConsumer progress) {
    return run(firstSeed, seeds, progress, LoggedErrors::take);
  }

  /** {@code loggedErrors} takes the errors that were logged on its thread since it last did. */
  static SimulationReport run(
      long firstSeed, long seeds, LongConsumer progress, Supplier<List<String>> loggedErrors) {
    return sweep(
        firstSeed,
        seeds,
        BATCH,
        progress,
        Tally.ofEveryFault(),
        seed -> runOne(seed, loggedErrors));
  }

  /** Adds the result of each seed to {@code total}. */
  static SimulationReport sweep(
      long firstSeed,
      long seeds,
      int batchSize,
      LongConsumer progress,
      Tally total,
      LongFunction<Result> runner) {
    if (seeds < 1 || firstSeed > Long.MAX_VALUE - (seeds - 1)) {
      throw new IllegalArgumentException("cannot run " + seeds + " seeds from seed " + firstSeed);
    }
    List<SimulationReport.Violation> violations = new ArrayList<>();
    long done = 0;
    while (done < seeds
        && violations.size() < MOST_VIOLATIONS
        && !Thread.currentThread().isInterrupted()) {
      long first = firstSeed + done;
      List<Result> batch =
          LongStream.range(0, Math.min(batchSize, seeds - done))
              .parallel()
              .mapToObj(offset -> runner.apply(first + offset))
              .toList();
      for (int i = 0; i < batch.size() && violations.size() < MOST_VIOLATIONS; i++, done++) {
        total.add(batch.get(i).tally());
        batch.get(i).violation().ifPresent(violations::add);
      }
      progress.accept(done);
    }
    return new SimulationReport(done, total, violations);
  }

  record Result(Tally tally, Optional<SimulationReport.Violation> violation) {}

  private static Result runOne(long seed, Supplier<List<String>> loggedErrors) {
    FaultRun run = new FaultRun(seed);
    List<String> found = run.run();
    List<String> messages =
        Stream.concat(Bugs.unexplained(loggedErrors.get()).stream(), found.stream()).toList();
    return new Result(
        run.tally(),
        messages.isEmpty()
            ? Optional.empty()
            : Optional.of(new SimulationReport.Violation(seed, messages, run.report())));
  }
}
