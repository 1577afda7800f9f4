package dev.muster.core.shared.stream;

import dev.muster.api.JobSpec;
import dev.muster.api.spi.Address;
import java.util.Optional;

/** Who may act on a job, and see all of it. */
public final class Ownership {
  private Ownership() {}

  public static boolean permits(Address caller, JobSpec job) {
    return switch (caller.role()) {
      case CONTROLLER, ADMINISTRATOR -> true;
      case USER -> job.user().equals(Optional.of(caller.name()));
      case NODE -> false;
    };
  }

  /** A node learns a stream's key from the controller, which checks that the job is on it. */
  static boolean permitsStreams(Address caller, JobSpec job) {
    return caller.role() == Address.Role.NODE || permits(caller, job);
  }
}
