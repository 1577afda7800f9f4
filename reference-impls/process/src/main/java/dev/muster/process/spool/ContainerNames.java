package dev.muster.process.spool;

import dev.muster.process.launch.Grant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;

/**
 * Names a spool's containers: {@code 42.0-r1-17} for a step after one restart, or {@code hook-18}.
 */
final class ContainerNames {
  private static final String HOOK = "hook-";

  private final AtomicLong serial;

  ContainerNames(List<ContainerRecord> existing) {
    serial =
        new AtomicLong(
            existing.stream().mapToLong(record -> serial(record.name())).max().orElse(0));
  }

  String nextStep(String step, Grant grant) {
    return prefix(step, grant) + serial.incrementAndGet();
  }

  String nextHook() {
    return HOOK + serial.incrementAndGet();
  }

  /** The id of the step that a container with this name belongs to. */
  static String step(String name) {
    return name.split("-r", 2)[0];
  }

  static boolean isHook(String name) {
    return name.startsWith(HOOK);
  }

  static String inHandle(String handle) {
    return handle.substring(Math.max(handle.lastIndexOf('/'), handle.lastIndexOf('=')) + 1);
  }

  /** The newest of a step's. There are several only if a controller has reused a job's id. */
  static Optional<String> latest(Set<String> names, String step, Grant grant) {
    return names.stream()
        .filter(name -> name.startsWith(prefix(step, grant)))
        .max(Comparator.comparingLong(ContainerNames::serial));
  }

  /** Tests for the steps of this step's job that belong to another attempt. */
  static Predicate<String> ofOtherAttempts(String step, Grant grant) {
    String job = step.substring(0, step.indexOf('.') + 1);
    return name -> name.startsWith(job) && !name.contains(prefix("", grant));
  }

  static String prefix(String step, Grant grant) {
    return step + "-r" + grant.restarts() + "-";
  }

  private static long serial(String name) {
    return Long.parseLong(name.substring(name.lastIndexOf('-') + 1));
  }
}
