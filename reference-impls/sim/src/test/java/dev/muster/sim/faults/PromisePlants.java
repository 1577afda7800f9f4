package dev.muster.sim.faults;

import static java.time.Duration.ofSeconds;

import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobSpec;
import dev.muster.api.Program;
import dev.muster.api.Reservation;
import dev.muster.api.Step;
import dev.muster.api.StepId;
import dev.muster.api.spi.JournalEntry;
import dev.muster.api.spi.StateStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Plants for what a controller confirmed and the next forgets, and for what a deposed one does. */
final class PromisePlants extends PlantedStory {
  private final List<JournalEntry> journal = new ArrayList<>();
  private boolean losesEntries;

  @Plant("the key once made job 1 and job 2")
  void aKeyMakesTwoJobs() {
    start();
    world.promises.submitted("once", submit(work(1).key("once")).id());
    world.promises.submitted("once", submit(planted ? work(1) : work(1).key("once")).id());
  }

  @Plant("two steps were confirmed as 1.0")
  void twoStepsGetOneId() {
    lie(Step.class, Step::id, step -> StepId.of(step.id().job(), 0));
    start();
    Job job = allocate();
    startStep(job);
    startStep(job);
    cancel(job);
  }

  @Plant("the key once was confirmed as job *, and has []")
  void aSubmissionIsForgotten() {
    startWithAStore();
    forget(() -> world.promises.submitted("once", submit(work(9).key("once")).id()));
  }

  @Plant("job * had ended COMPLETED, and is RUNNING")
  void aVerdictIsForgotten() {
    startWithAStore();
    Job job = submit(work(3));
    pass(2);
    forget(() -> world.promises.ended(await(job.completion())));
  }

  @Plant("job * was confirmed as cancelled, and is PENDING")
  void aCancellationIsForgotten() {
    startWithAStore();
    forgetTheCancellationOf(submit(work(3).held(true)));
  }

  @Plant("job *_0 was confirmed as cancelled, and is RUNNING")
  void anArraysCancellationIsForgottenForItsTask() {
    startWithAStore();
    Job array = submit(work(9).array(JobArray.range(0, 1)));
    pass(2);
    forgetTheCancellationOf(array);
  }

  @Plant("step *.0 was confirmed, and is forgotten")
  void aStepIsForgotten() {
    startWithAStore();
    Job job = allocate();
    forget(() -> startStep(job));
    cancel(job);
  }

  @Plant("Reservation[r] was confirmed, and is forgotten")
  void aReservationIsForgotten() {
    startWithAStore();
    Reservation wanted =
        Reservation.of("r", clock.wall(), ofSeconds(30)).nodes("node1").users("ann").build();
    world.rulebook.reservations.put(wanted.name(), wanted);
    forget(
        () -> {
          await(scheduler().reserve(wanted));
          world.promises.reserved(wanted);
        });
  }

  @Plant("the drain ticket 1 of node1 is forgotten")
  void aDrainIsForgotten() {
    startWithAStore();
    String reason = world.logbook.takeOut("ann");
    forget(
        () -> {
          await(scheduler().drain("node1", "ann", reason));
          world.promises.drained("node1", "ann", reason);
        });
  }

  @Plant("a deposed controller confirmed a change")
  void aStoreDoesNotFenceItsEarlierWriter() {
    equipment.add(Part.CONTROLLER_STORE);
    if (planted) {
      parts.store(carelessStore());
    } else {
      parts.simulatedStore();
    }
    start();
    new Outages(world).strikes().get(Fault.FAILOVER).accept("node1");
    pass(60);
  }

  @Plant("a deposed controller's job has reached a node: node1 HOOK_STARTED PROLOG job 1 *")
  void aDeposedControllersJobRuns() {
    start();
    submit(work(1).program(programOfWhoeverSubmits()));
  }

  @Plant("job 1 was submitted to a deposed controller")
  void aDeposedControllersJobIsListed() {
    start();
    cancel(submit(work(1).held(true).program(programOfWhoeverSubmits())));
  }

  @Plant("node1 was drained by a deposed controller")
  void aDeposedControllersDrainHolds() {
    start();
    await(scheduler().drain("node1", planted ? Outages.GHOST : "ann", "a fan is loud"));
    watch(10);
  }

  /** What is asked of a deposed controller is known by its program's name. */
  private Program programOfWhoeverSubmits() {
    return (planted ? JobSpec.command(Outages.GHOST) : work(1)).build().program();
  }

  private Job allocate() {
    Job job = submit(JobSpec.allocation());
    await(job.started());
    return job;
  }

  private void startStep(Job job) {
    world.promises.started(await(scheduler().start(job.id(), workStep(3).build())).id());
  }

  private void forgetTheCancellationOf(Job job) {
    world.cancelled.add(job.id());
    forget(
        () -> {
          await(scheduler().cancel(job.id()));
          world.promises.cancelled(job.id());
        });
  }

  private void startWithAStore() {
    equipment.add(Part.CONTROLLER_STORE);
    parts.store(carelessStore());
    start();
  }

  /** Has the store lose what a request stores, and then has another controller take over. */
  private void forget(Runnable request) {
    losesEntries = planted;
    request.run();
    cluster.crashController();
    losesEntries = false;
    world.controllerIsAway(Duration.ZERO);
    world.replaceController();
    pass(0);
  }

  /** It takes the appends of any writer, and may say that it has stored what it has not. */
  private StateStore carelessStore() {
    return new StateStore() {
      @Override
      public void open(Consumer<JournalEntry> replay) {
        journal.forEach(replay);
      }

      @Override
      public void append(JournalEntry entry) {
        if (!losesEntries) {
          journal.add(entry);
        }
      }
    };
  }
}
