package dev.muster.sim.faults;

import static java.time.Duration.ofSeconds;

import dev.muster.api.JobSpec;
import dev.muster.api.Reservation;
import dev.muster.api.SchedulingConfig;
import java.time.Instant;

/** Plants for a controller that goes by another reservation than it was given, or by none. */
final class ReservationPlants extends PlantedStory {
  private static final String NO_PLACE = "job 1, which got * has no place in Reservation[r]";

  @Plant(NO_PLACE)
  void aJobStartsBeforeItsReservation() {
    reserve(between(10, 25), between(0, 25));
    offer(inside(1));
  }

  @Plant(NO_PLACE)
  void aJobStartsAfterItsReservation() {
    reserve(between(0, 5), between(0, 25));
    offer(inside(1).beginTime(clock.wall().plusSeconds(10)));
  }

  @Plant(NO_PLACE)
  void aJobStartsOnANodeOutsideItsReservation() {
    reserve(between(0, 25), between(0, 25).nodes("node2"));
    offer(inside(1));
  }

  @Plant(NO_PLACE)
  void aJobStartsInAnotherUsersReservation() {
    reserve(between(0, 25), between(0, 25).users("bob"));
    offer(inside(1).user("bob"));
  }

  @Plant(NO_PLACE)
  void aJobStartsInAReservationThatWasCancelled() {
    cancelTheReservationOfAJobDueIn(3);
  }

  @Plant("job 1 still waits for a reservation that is gone")
  void aJobWaitsForAReservationThatWasCancelled() {
    cancelTheReservationOfAJobDueIn(20);
  }

  @Plant("job 1, which got * ran on after Reservation[r]")
  void aJobOutlastsItsReservation() {
    reserve(between(0, 5), between(0, 25));
    offer(inside(15));
  }

  @Plant("job 1, which got node1 * may run into Reservation[r]")
  void anotherJobTakesAReservedNode() {
    reserve(between(0, 20), between(0, 20).nodes("node2"));
    offer(work(1).requireNodes("node1"));
  }

  @Plant("job 1, which got node1 * may run into Reservation[r]")
  void anotherJobsTimeLimitReachesIntoAReservation() {
    reserve(between(10, 20), between(16, 20));
    offer(work(1).requireNodes("node1").timeLimit(ofSeconds(11)));
  }

  @Plant("job 1, which got node2 * took a licence of Reservation[r]")
  void anotherJobTakesAReservedLicence() {
    reserve(between(0, 20).license("solver", 1), between(0, 20));
    offer(work(1).license("solver", 1));
  }

  private Reservation.Builder between(int start, int end) {
    return Reservation.of("r", clock.wall().plusSeconds(start), ofSeconds(end - start))
        .nodes("node1")
        .users("ann");
  }

  private static JobSpec.Builder inside(int seconds) {
    return work(seconds).user("ann").reservation("r");
  }

  private void reserve(Reservation.Builder asked, Reservation.Builder heeded) {
    config.scheduling(SchedulingConfig.builder().license("solver", 1).build());
    start(node("node1"), node("node2"));
    world.rulebook.reservations.put("r", asked.build());
    await(scheduler().reserve((planted ? heeded : asked).build()));
  }

  private void cancelTheReservationOfAJobDueIn(int seconds) {
    reserve(between(0, 25), between(0, 25));
    Instant begin = clock.wall().plusSeconds(seconds);
    submitMisread(inside(1).beginTime(begin), work(1).beginTime(begin));
    new Administrator(world).cancelReservation("r");
  }
}
