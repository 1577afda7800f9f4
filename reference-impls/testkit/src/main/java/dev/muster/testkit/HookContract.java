package dev.muster.testkit;

import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.muster.api.ExitStatus;
import dev.muster.api.JobSpec;
import dev.muster.api.NodeSpec;
import dev.muster.api.StepId;
import dev.muster.api.spi.Hook;
import dev.muster.api.spi.HookPoint;
import dev.muster.api.spi.HookRequest;
import dev.muster.api.spi.JobContext;
import dev.muster.api.spi.ProcessInfo;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * What Muster relies on in {@link Hook}s.
 *
 * <p><b>What it calls.</b> It really runs each hook, several times and up to four at once, for
 * made-up jobs, of the user {@code muster-contract} or of none, on the node {@code
 * muster-contract-2}, and expects it to succeed. It inspects and kills the activities that a hook
 * has reported, once that has ended. Holds go nowhere. It refuses to run any hook if one is for
 * {@link HookPoint#REBOOT}, unless {@link #mayReboot()}.
 */
public abstract class HookContract extends Contract {
  /** For subclasses. */
  protected HookContract() {}

  /** New hooks, by the points at which a node would be given them. */
  protected abstract Map<HookPoint, Hook> newHooks() throws Exception;

  /** Whether the reboot hook is wired to a stand-in, and may be run. By default it is not. */
  protected boolean mayReboot() {
    return false;
  }

  @Test
  void runsThroughANodesAndAJobsLife() {
    Map<HookPoint, Hook> hooks = hooks();
    SampleJob job =
        SampleJob.of(
            JobSpec.allocation()
                .name("sample")
                .user("muster-contract")
                .timeLimit(Duration.ofMinutes(10))
                .memoryPerNodeMb(1024));
    String advice = "A hook that fails, or whose stage does not complete, drains the node.";
    for (SampleJob attempt : List.of(job, job.requeued())) {
      for (HookPoint point :
          List.of(
              HookPoint.HEALTH_CHECK, HookPoint.PROLOG, HookPoint.UNKILLABLE, HookPoint.EPILOG)) {
        run(hooks, new Request(point, attempt, true), advice);
      }
    }
    run(hooks, new Request(HookPoint.REBOOT, job, true), advice);
  }

  @Test
  void needsNothingThatIsOptional() {
    Map<HookPoint, Hook> hooks = hooks();
    SampleJob job = SampleJob.bare();
    for (HookPoint point : hooks.keySet()) {
      run(
          hooks,
          new Request(point, job, false),
          "A job may have no user, time limit, memory or attributes, its exit status may be"
              + " unknown, and there may be no survivors to name.");
    }
  }

  @Test
  void anEpilogNeedsNoPrologBeforeIt() {
    Map<HookPoint, Hook> hooks = hooks();
    assumeTrue(hooks.containsKey(HookPoint.EPILOG), "there is no epilog");
    run(
        hooks,
        new Request(HookPoint.EPILOG, SampleJob.bare(), true),
        "An epilog also follows a prolog that failed or that an earlier agent ran, so it must"
            + " succeed with nothing to clean up.");
  }

  @Test
  void jobsOverlap() {
    Map<HookPoint, Hook> hooks = hooks();
    List<SampleJob> jobs = Stream.generate(SampleJob::bare).limit(4).toList();
    String advice = "Hooks of different jobs overlap: keep what is a job's under its id.";
    for (HookPoint point : List.of(HookPoint.PROLOG, HookPoint.EPILOG)) {
      rule(advice)
          .atOnce(jobs.size(), i -> run(hooks, new Request(point, jobs.get(i), true), advice));
    }
  }

  private Map<HookPoint, Hook> hooks() {
    Map<HookPoint, Hook> hooks = new TreeMap<>(make("newHooks()", this::newHooks));
    hooks.values().stream().distinct().forEach(this::closeIfCloseable);
    rule("Give at least one.").require(!hooks.isEmpty(), "newHooks() gave no hook");
    rule("Leave it out, or wire it to a stand-in and override mayReboot().")
        .require(
            mayReboot() || !hooks.containsKey(HookPoint.REBOOT),
            "newHooks() has a REBOOT hook, which could reboot this machine");
    return hooks;
  }

  private void run(Map<HookPoint, Hook> hooks, Request request, String advice) {
    Hook hook = hooks.get(request.point);
    if (hook != null) {
      request.<Object>supervise(
          rule(advice), "the " + request.point + " hook", () -> hook.run(request));
    }
  }

  private final class Request extends Supervisor implements HookRequest {
    private final HookPoint point;
    private final SampleJob job;
    private final boolean detailed;

    Request(HookPoint point, SampleJob job, boolean detailed) {
      super(HookContract.this);
      this.point = point;
      this.job = job;
      this.detailed = detailed;
    }

    @Override
    public HookPoint point() {
      return point;
    }

    @Override
    public NodeSpec node() {
      return job.node();
    }

    @Override
    public Optional<JobContext> job() {
      boolean ofNode = point == HookPoint.HEALTH_CHECK || point == HookPoint.REBOOT;
      return ofNode ? Optional.empty() : Optional.of(job);
    }

    @Override
    public Optional<ExitStatus> exitStatus() {
      return Optional.of(ExitStatus.SUCCESS)
          .filter(status -> detailed && point == HookPoint.EPILOG);
    }

    @Override
    public Optional<StepId> step() {
      return Optional.of(StepId.of(job.id(), 0)).filter(step -> point == HookPoint.UNKILLABLE);
    }

    /**
     * Its id is no pid, as not every tracker's is, so a hook cannot signal a real process by it.
     */
    @Override
    public List<ProcessInfo> survivors() {
      return detailed && point == HookPoint.UNKILLABLE
          ? List.of(ProcessInfo.builder("muster-contract-task", "sample").build())
          : List.of();
    }

    @Override
    public List<String> features() {
      return List.of();
    }

    @Override
    public void drain(String owner, String reason) {
      requireNonNull(owner, "a hold needs an owner");
      requireNonNull(reason, "a hold needs a reason");
    }

    @Override
    public void undrain(String owner) {
      requireNonNull(owner, "a hold needs an owner");
    }
  }
}
