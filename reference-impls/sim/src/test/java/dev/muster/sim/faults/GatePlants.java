package dev.muster.sim.faults;

import static dev.muster.api.spi.HookPoint.EPILOG;
import static dev.muster.api.spi.HookPoint.REBOOT;
import static dev.muster.sim.Observation.Kind.CALL_SUCCEEDED;
import static dev.muster.sim.Observation.Kind.CONTAINER_EMPTIED;
import static dev.muster.sim.Observation.Kind.HOOK_SUCCEEDED;
import static dev.muster.sim.SimulatedHook.hanging;
import static dev.muster.sim.SimulatedHook.taking;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;

import dev.muster.api.Job;
import dev.muster.api.JobSpec;
import dev.muster.api.Signal;
import dev.muster.api.spi.HookRequest;
import dev.muster.sim.Observation;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Plants for work that overlaps a feature change, a reboot or a power-off. */
final class GatePlants extends PlantedStory {
  private static final Predicate<Observation> EPILOG_ENDS = of(EPILOG).and(is(HOOK_SUCCEEDED));
  private static final Predicate<Observation> HELPER_ENDS =
      is(CALL_SUCCEEDED).and(seen -> seen.feature().isPresent());

  @Plant("node1 CALL_STARTED APPLY_FEATURE mig=on cut into node1 HOOK_STARTED EPILOG job 1 *")
  void aFeatureChangeCutsIntoAnEpilog() {
    delay(ofSeconds(1), EPILOG_ENDS);
    changeFeaturesBetweenJobs();
  }

  @Plant("node1 CALL_STARTED APPLY_FEATURE mig=on cut into node1 CONTAINER_CREATED job 1 *")
  void aFeatureChangeCutsIntoATask() {
    delay(ofSeconds(2), is(CONTAINER_EMPTIED));
    changeFeaturesBetweenJobs();
  }

  @Plant("node1 HOOK_STARTED PROLOG job 2 * began during node1 CALL_STARTED APPLY_FEATURE mig=on")
  void aPrologBeginsDuringAFeatureChange() {
    delay(ofSeconds(3), HELPER_ENDS);
    changeFeaturesBetweenJobs();
  }

  @Plant("node1 CONTAINER_CREATED job 2 * began during node1 CALL_STARTED APPLY_FEATURE mig=on")
  void aTaskBeginsDuringAFeatureChange() {
    delay(ofSeconds(3), HELPER_ENDS);
    changeFeaturesBetweenJobs();
  }

  @Plant("node1 HOOK_STARTED HEALTH_CHECK began during node1 CALL_STARTED APPLY_FEATURE mig=on")
  void aHealthCheckBeginsDuringAFeatureChange() {
    withHealthCheck();
    delay(ofSeconds(3), HELPER_ENDS);
    changeFeaturesBetweenJobs();
  }

  @Plant("node1 CALL_STARTED SUSPEND cut into node1 HOOK_STARTED EPILOG job 1 *")
  void aPowerOffCutsIntoAnEpilog() {
    withPower();
    delay(ofSeconds(1), EPILOG_ENDS);
    start();
    run(work(1));
    await(scheduler().powerDown("node1"));
    pass(5);
  }

  @Plant("node1 HOOK_STARTED REBOOT cut into node1 HOOK_STARTED EPILOG job 1 *")
  void aRebootCutsIntoAnEpilog() {
    delay(ofSeconds(1), EPILOG_ENDS);
    rebootAfterAJob();
  }

  @Plant("node1 TAKEN_DOWN cut into node1 HOOK_STARTED EPILOG job 1 *")
  void anEpilogBeginsBetweenTheRebootHookAndTheLossOfPower() {
    parts.simulatedHook(REBOOT, request -> taking(HOOK_TIME).goingDownAfter(ofSeconds(2)));
    delay(ofMillis(3500), of(EPILOG));
    rebootAfterAJob();
  }

  @Plant("node1 HOOK_STARTED REBOOT cut into node1 CONTAINER_CREATED job 1 *")
  void aRebootForFeaturesGoesAheadOverUnkillableTasks() {
    lie(HookRequest.class, HookRequest::features, hook -> List.of("driver=450"));
    rebootOverAnUnkillableTask();
  }

  @Plant("node1 HOOK_STARTED REBOOT cut into node1 CONTAINER_CREATED job 1 *")
  void aRebootGoesAheadOverTasksThatWereNeverSentKill() {
    hide(seen -> seen.signal().equals(Optional.of(Signal.KILL)));
    rebootOverAnUnkillableTask();
  }

  @Plant("node1 HOOK_STARTED REBOOT cut into node1 HOOK_STARTED EPILOG job 1 *")
  void aRebootGoesAheadOverAHungHookBeforeItsDeadline() {
    config.keepHungHooks(true).epilogTimeout(ofSeconds(8));
    parts.simulatedHook(EPILOG, request -> hanging());
    lie(HookRequest.class, HookRequest::timeout, hook -> ofMinutes(5));
    rebootAfterAJob();
  }

  private void changeFeaturesBetweenJobs() {
    withFeatures();
    start();
    submit(work(1));
    run(work(1).constraint("mig=on"));
  }

  private void rebootAfterAJob() {
    start();
    submit(work(1));
    reboot();
    pass(20);
  }

  private void rebootOverAnUnkillableTask() {
    parts.program("stuck", TASK.unkillable().hang());
    start();
    Job job = submit(JobSpec.command("stuck"));
    pass(2);
    cancel(job);
    await(job.completion());
    reboot();
    pass(10);
  }
}
