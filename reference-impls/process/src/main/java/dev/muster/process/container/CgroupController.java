package dev.muster.process.container;

import dev.muster.process.launch.Caveat;
import dev.muster.process.launch.Grant;
import dev.muster.process.linux.Fds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** The kernel's controllers that enforce a limit or count usage, and what is peculiar to each. */
public enum CgroupController {
  CPU("cpu", "CPU limits", Trait.PER_JOB) {
    @Override
    void prepare(Path root, boolean unified, List<Caveat> caveats) throws IOException {
      if (!new CpuCgroup(new CgroupFiles(root), unified).canLimit()) {
        throw new IOException("the kernel has no CPU quotas");
      }
    }

    @Override
    boolean isNeeded(boolean tracks, boolean bound) {
      return !bound;
    }

    /** Every step sets its job's limit, as the one that made the job's cgroup may not have yet. */
    @Override
    void limit(CgroupFiles step, boolean unified, Grant grant) {
      int ofJob = grant.ofJob().cpus();
      if (ofJob > 0) {
        new CpuCgroup(step.parent(), unified).limit(ofJob);
      }
      if (isOwnLimit(grant.ofStep().cpus(), ofJob)) {
        new CpuCgroup(step, unified).limit(grant.ofStep().cpus());
      }
    }

    @Override
    boolean renew(CgroupFiles step, Grant.Share ofJob, Grant.Share ofStep) {
      return new CpuCgroup(step.parent(), false).hasLimit(ofJob.cpus())
          && new CpuCgroup(step, false)
              .hasLimit(isOwnLimit(ofStep.cpus(), ofJob.cpus()) ? ofStep.cpus() : 0)
          && Fds.readControl(step.directory().resolve("tasks")).isEmpty();
    }
  },

  CPUACCT("cpuacct", "", Trait.COUNTS, Trait.VERSION_1_ONLY),

  /** For a container that is bound to CPUs, it takes the place of {@link #CPU}. */
  CPUSET("cpuset", "Bindings to CPUs") {
    @Override
    void prepare(Path root, boolean unified, List<Caveat> caveats) throws IOException {
      if (!unified) {
        Cpuset.prepareRoot(root);
      }
    }

    /** In the tracking hierarchy a container has one anyway. */
    @Override
    boolean isNeeded(boolean tracks, boolean bound) {
      return bound || tracks;
    }

    @Override
    void limit(CgroupFiles step, boolean unified, Grant grant) {
      Cpuset.limit(step.directory(), grant.cpus());
    }
  },

  MEMORY("memory", "Memory limits", Trait.PER_JOB, Trait.COUNTS) {
    @Override
    void prepare(Path root, boolean unified, List<Caveat> caveats) throws IOException {
      MemoryCgroup memory = new MemoryCgroup(new CgroupFiles(root), unified);
      memory.includeChildren();
      if (!memory.canLimitSwap() && hasSwap()) {
        caveats.add(new Caveat("Swap is not limited: the kernel does not account for it", false));
      }
    }

    /** The first of a job's steps on the node sets the job's limit. */
    @Override
    void limit(CgroupFiles step, boolean unified, Grant grant) {
      MemoryCgroup memory = new MemoryCgroup(step, unified);
      long ofJob = grant.ofJob().memoryMb();
      if (ofJob > 0 && memory.parent().limitMb().isEmpty()) {
        memory.parent().limit(ofJob);
      }
      if (isOwnLimit(grant.ofStep().memoryMb(), ofJob)) {
        memory.limit(grant.ofStep().memoryMb());
      }
    }

    @Override
    boolean renew(CgroupFiles step, Grant.Share ofJob, Grant.Share ofStep) {
      MemoryCgroup memory = new MemoryCgroup(step, false);
      long own = isOwnLimit(ofStep.memoryMb(), ofJob.memoryMb()) ? ofStep.memoryMb() : 0;
      if (!memory.parent().isUncharged()
          || memory.parent().limitMb().orElse(0) != ofJob.memoryMb()
          || memory.limitMb().orElse(0) != own
          || !memory.hasNeverKilled()
          || !memory.parent().hasNeverKilled()) {
        return false;
      }
      memory.resetPeak();
      memory.parent().resetPeak();
      return true;
    }
  },

  DEVICES("devices", "Limits on GPUs", Trait.VERSION_1_ONLY);

  enum Trait {
    /** It limits or counts for a job as a whole, so the job's steps share a cgroup in it. */
    PER_JOB,
    /** It is used where it can be had, for its counters, even if it is to limit nothing. */
    COUNTS,
    /** Version 2 does its work in every cgroup, with no controller. */
    VERSION_1_ONLY
  }

  /** Its name in the kernel, and in a spool's record of a container. */
  public final String kernelName;

  /** Names the limit that the controller enforces, for the start of a sentence. */
  final String limits;

  @SuppressWarnings("ImmutableEnumChecker") // The set is unmodifiable.
  private final Set<Trait> traits;

  CgroupController(String kernelName, String limits, Trait... traits) {
    this.kernelName = kernelName;
    this.limits = limits;
    this.traits = Set.of(traits);
  }

  boolean is(Trait trait) {
    return traits.contains(trait);
  }

  /**
   * Readies the root of a tree for limits, and adds what they will lack. Throws if they cannot be
   * set.
   */
  void prepare(Path root, boolean unified, List<Caveat> caveats) throws IOException {}

  /**
   * Whether a job's container has a use for it.
   *
   * @param tracks whether it is in the tracking hierarchy
   * @param bound whether a cpuset holds the container to its CPUs
   */
  boolean isNeeded(boolean tracks, boolean bound) {
    return true;
  }

  /** Holds a step's new cgroup, and its job's, to what they were granted. */
  void limit(CgroupFiles step, boolean unified, Grant grant) {}

  /**
   * Readies a used cgroup of version 1, and its job's, for another step. Returns false unless they
   * have these limits already and will count as new ones would.
   */
  boolean renew(CgroupFiles step, Grant.Share ofJob, Grant.Share ofStep) {
    return false;
  }

  private static boolean isOwnLimit(long ofStep, long ofJob) {
    return ofStep > 0 && (ofJob == 0 || ofStep < ofJob);
  }

  private static boolean hasSwap() throws IOException {
    Path areas = Path.of("/proc/swaps");
    return Files.exists(areas) && Files.readAllLines(areas).size() > 1; // The first is a heading.
  }
}
