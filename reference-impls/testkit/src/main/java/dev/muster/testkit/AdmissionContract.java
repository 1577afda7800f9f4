package dev.muster.testkit;

import static java.util.Objects.requireNonNullElse;

import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.spi.Admission;
import dev.muster.api.spi.AdmissionRequest;
import java.time.Duration;
import java.util.ConcurrentModificationException;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/**
 * What Muster relies on in an {@link Admission}.
 *
 * <p><b>What it calls.</b> It submits the {@link #admissibleJob()}, up to 16 times at once, and
 * jobs of every kind that the plugin may refuse. None of them is queued or run.
 */
public abstract class AdmissionContract extends Contract {
  /** What a plugin throws by accident, not as a refusal. */
  private static final List<Class<? extends Throwable>> ACCIDENTS =
      List.of(
          NullPointerException.class,
          NoSuchElementException.class,
          IndexOutOfBoundsException.class,
          ClassCastException.class,
          UnsupportedOperationException.class,
          ConcurrentModificationException.class,
          Error.class);

  /** For subclasses. */
  protected AdmissionContract() {}

  /** A new plugin. */
  protected abstract Admission newAdmission() throws Exception;

  /** A job that the plugin admits, again and again: by default a short command of user ann. */
  protected JobSpec.Builder admissibleJob() {
    return JobSpec.command("true").user("ann").timeLimit(Duration.ofMinutes(1));
  }

  @Test
  void admitsAJobAndKeepsItsKey() {
    admit(
        admission(),
        "muster-contract",
        "Override admissibleJob() if it is right to refuse this one.");
  }

  @Test
  void admitsSeveralJobsAtOnce() {
    Admission admission = admission();
    Rule rule = rule("Several submissions come at once, so the plugin must be thread-safe.");
    rule.atOnce(16, i -> admit(admission, "muster-contract-" + i, rule.text()));
  }

  @Test
  void admitsEachKindOfJobOrSaysWhyNot() {
    Admission admission = admission();
    Rule rule =
        rule(
            "Most of a spec is optional. Admit the job, or refuse it with a message for its user.");
    for (JobSpec.Builder job :
        List.of(
            JobSpec.command("true"),
            JobSpec.script("#!/bin/sh\n").user("ann"),
            JobSpec.function("sample", new byte[0]),
            JobSpec.allocation(),
            admissibleJob().nodes(1, 2).memoryPerCpuMb(100),
            JobSpec.command("true").user("ann").array(JobArray.range(0, 9)))) {
      JobSpec spec = job.key(UUID.randomUUID().toString()).build();
      String call = "admit() of a " + spec.program().kind() + " job";
      Answer<JobSpec> answer =
          rule.attemptStage(call, () -> admission.admit(AdmissionRequest.of(spec)));
      Throwable failure = answer.failure();
      if (failure == null) {
        compare(spec, rule.valueOf(call, answer));
      } else if (requireNonNullElse(failure.getMessage(), "").isBlank()
          || ACCIDENTS.stream().anyMatch(accident -> accident.isInstance(failure))) {
        throw rule.broken(call + " failed with " + failure, failure);
      }
    }
  }

  private Admission admission() {
    return make("newAdmission()", this::newAdmission);
  }

  private void admit(Admission admission, String key, String advice) {
    JobSpec spec = admissibleJob().key(key).build();
    compare(spec, rule(advice).get("admit()", () -> admission.admit(AdmissionRequest.of(spec))));
  }

  private void compare(JobSpec submitted, JobSpec admitted) {
    rule("Amend each job through its own toBuilder(), or a repeated submission runs twice.")
        .require(
            admitted.key().equals(submitted.key()),
            "The key %s became %s"
                .formatted(submitted.key().orElse("(none)"), admitted.key().orElse("(none)")));
    rule("Leave an allocation without a program, and any other job with one.")
        .require(
            admitted.isAllocation() == submitted.isAllocation(),
            "A %s job became a %s job"
                .formatted(submitted.program().kind(), admitted.program().kind()));
  }
}
