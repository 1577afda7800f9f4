package dev.muster.sim;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.Job;
import dev.muster.api.JobArray;
import dev.muster.api.JobInfo;
import dev.muster.api.JobState;
import dev.muster.api.NodeFlag;
import dev.muster.api.Reservation;
import dev.muster.api.SchedulerException;
import dev.muster.api.Signal;
import dev.muster.api.TimeWarning;
import dev.muster.api.Wait;
import dev.muster.api.spi.HookPoint;
import org.junit.jupiter.api.Test;

class ReservationTest extends QueueStory {
  private Reservation.Builder from(int start, int minutes) {
    return Reservation.of("course", minute(start), ofMinutes(minutes));
  }

  private void reserve(Reservation.Builder reservation) {
    await(scheduler.reserve(reservation.build()));
  }

  @Test
  void onlyJobsThatEndInTimeStartBeforeMaintenance() {
    parts.store(new MemoryStore());
    start("node[1-2]", 1);
    reserve(from(30, 30).nodes("node[1-2]").maintenance(true));
    Job tooLong = submit(job(1, 40));
    Job brief = submit(job(2, 25));
    assertThat(starts(brief)).containsExactly(0L);
    assertThat(waitOf(tooLong, Wait.Kind.RESERVATION).detail())
        .startsWith("it might run into reservation course");
    assertThat(estimate(tooLong)).isEqualTo(60);
    assertThat(node("node1").flags()).isEmpty();
    restart();
    advanceTo(ofMinutes(31));
    assertThat(node("node1").flags()).containsExactly(NodeFlag.MAINT);
    assertThat(starts(again(tooLong))).containsExactly(60L);
    assertThat(await(scheduler.reservations())).isEmpty();
    assertIdle("node[1-2]");
  }

  @Test
  void aJobThatMustWaitForMaintenanceLeavesTheClaimToTheNext() {
    start("node[1-2]", 1);
    reserve(from(100, 10).nodes("node[1-2]").maintenance(true));
    submit(job(1, 5));
    Job tooLong = submit(sleep(1).timeLimit(ofMinutes(200)));
    Job wide = submit(job(2, 10));
    Job narrow = submit(job(1, 20));
    assertThat(waitOf(wide, Wait.Kind.RESOURCES).outcome()).isEqualTo("it is next to start");
    assertThat(starts(wide, narrow, tooLong)).containsExactly(5L, 15L, 110L);
  }

  @Test
  void itsJobsRunWithinItAndEndWithIt() {
    start("node[1-2]", 1);
    reserve(from(10, 20).nodes("node2").users("ann"));
    Job inside =
        submit(
            endless()
                .user("ann")
                .reservation("course")
                .warning(TimeWarning.toBatchStep(Signal.CONT, ofMinutes(1))));
    Job second = submit(endless().user("ann").reservation("course"));
    Job held = submit(endless().user("ann").reservation("course").held(true));
    assertThat(waitOf(inside, Wait.Kind.RESERVATION).deadline()).contains(minute(10));
    assertThat(estimate(inside)).isEqualTo(10);
    assertRefused(
        scheduler.submit(endless().user("bob").reservation("course").build()),
        SchedulerException.Code.FORBIDDEN);
    assertUnsatisfiable(
        job(2, 1).user("ann").reservation("course"), "in reservation course, it needs 2 tasks");
    assertUnsatisfiable(endless().reservation("other"), "there is no reservation other");

    JobInfo done = end(inside);
    assertThat(done.state()).isEqualTo(JobState.TIMEOUT);
    assertThat(done.reason()).contains("its reservation course has ended");
    assertThat(done.nodes()).containsExactly("node2");
    assertThat(times(Signal.CONT).get(0).toMinutes()).isEqualTo(29);
    assertThat(end(second).state()).isEqualTo(JobState.CANCELLED);
    assertThat(end(held).reason()).contains("its reservation course has ended");
  }

  @Test
  void itIsRefusedWhereJobsOrOthersAreUnlessItSaysSo() {
    start("node[1-2]", 1);
    submit(job(1, 20));
    assertRefused(
            scheduler.reserve(from(10, 20).nodes("node1").build()),
            SchedulerException.Code.WRONG_STATE)
        .withMessageContaining("job 1 may still run on node1");
    assertRefused(
        scheduler.reserve(from(10, 20).nodes("node9").build()), SchedulerException.Code.NOT_FOUND);
    assertRefused(
        scheduler.reserve(from(-10, 5).nodes("node2").build()), SchedulerException.Code.INVALID);
    reserve(from(10, 20).nodes("node[1-2]").ignoreJobs(true));
    assertRefused(
        scheduler.reserve(from(90, 20).nodes("node2").build()), SchedulerException.Code.INVALID);
    assertRefused(
            scheduler.reserve(
                Reservation.of("exam", minute(25), ofMinutes(10)).nodes("node2").build()),
            SchedulerException.Code.WRONG_STATE)
        .withMessageContaining("node2 is in reservation course");
    Job waiting = submit(job(1, 15));
    await(scheduler.cancelReservation("course"));
    assertThat(starts(waiting)).containsExactly(0L);
  }

  @Test
  void itsJobsWaitForLicencesThatIgnoredJobsStillHold() {
    scheduling.license("matlab", 1);
    start("node1", 8);
    submit(job(1, 15).license("matlab", 1));
    reserve(from(10, 20).license("matlab", 1).users("ann").ignoreJobs(true));
    assertThat(starts(submit(job(1, 5).user("ann").reservation("course").license("matlab", 1))))
        .containsExactly(15L);
  }

  @Test
  void licencesAreKeptForIt() {
    scheduling.license("matlab", 3);
    start("node1", 8);
    reserve(from(10, 20).license("matlab", 2).users("ann"));
    Job inside = submit(job(1, 5).user("ann").reservation("course").license("matlab", 2));
    Job one = submit(job(1, 60).license("matlab", 1));
    Job another = submit(job(1, 15).license("matlab", 1));
    assertThat(starts(inside, one, another)).containsExactly(10L, 0L, 30L);
    assertRefused(
        scheduler.reserve(from(70, 1).license("matlab", 4).build()),
        SchedulerException.Code.UNSATISFIABLE);
  }

  @Test
  void anArraysRunningTasksOutliveItsCancellationAsOtherJobsDo() {
    start("node1", 1);
    reserve(from(0, 60).nodes("node1").users("ann"));
    Job array = submit(job(1, 10).user("ann").reservation("course").array(JobArray.range(0, 2)));
    advance(ofMinutes(1));
    await(scheduler.cancelReservation("course"));
    assertThat(end(array).reason().orElseThrow()).startsWith("its reservation course has ended");
    assertThat(info(array.id().task(0)).state()).isEqualTo(JobState.COMPLETED);
    assertThat(info(array.id().task(2)).reason()).contains("its reservation course has ended");
  }

  @Test
  void aJobWhoseNodesGetReadyOnlyAfterItEndsAtOnce() {
    parts.simulatedHook(HookPoint.PROLOG, request -> SimulatedHook.taking(ofSeconds(90)));
    start("node1", 1);
    reserve(from(0, 1).nodes("node1").users("ann"));

    JobInfo done = end(submit(endless().user("ann").reservation("course").waitAllNodes(true)));

    assertThat(done.state()).isEqualTo(JobState.TIMEOUT);
    assertThat(done.reason()).contains("its reservation course has ended");
  }

  @Test
  void aJobThatWouldDelayOneThatWaitsForItIsToldSo() {
    start("node[1-2]", 1);
    reserve(from(0, 30).nodes("node1").maintenance(true));
    submit(job(2, 10));

    assertThat(waitOf(submit(job(1, 60)), Wait.Kind.PRIORITY).detail())
        .isEqualTo("the free nodes are kept for job 1");
  }
}
