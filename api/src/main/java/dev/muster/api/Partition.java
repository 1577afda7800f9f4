package dev.muster.api;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A named set of nodes, with rules for the jobs that run there. Sets may overlap. Immutable. */
public final class Partition {
  /**
   * Whether jobs may be submitted, and whether they start. Running jobs are never affected. More
   * states may be added.
   */
  public enum State {
    /** Accepts jobs and starts them. */
    UP,
    /** Accepts jobs and starts none. */
    DOWN,
    /** Starts the jobs that it has, and accepts no more. */
    DRAIN,
    /** Neither accepts nor starts. */
    INACTIVE
  }

  /** What becomes of a job here when one of a higher tier needs its nodes. More may be added. */
  public enum Preemption {
    /** It runs on. */
    OFF,
    /** It is queued again; one that may not be is ended. */
    REQUEUE,
    /** It ends as {@link JobState#PREEMPTED}. */
    CANCEL
  }

  private final Builder values;

  private Partition(Builder values) {
    this.values = values;
  }

  /** A partition of all nodes, with no limits. */
  public static Builder named(String name) {
    return new Builder(Checks.name("a partition's name", name, 256));
  }

  /** A builder that starts from this partition. */
  public Builder toBuilder() {
    return new Builder(values);
  }

  /** The name, which is unique in the cluster. */
  public String name() {
    return values.name;
  }

  /** Its nodes, which need not exist yet; empty if it has all that the cluster ever gets. */
  public Optional<HostList> nodes() {
    return Optional.ofNullable(values.nodes);
  }

  /** Whether jobs that name no partition go here. If none says so, the first is the default. */
  public boolean isDefault() {
    return values.isDefault;
  }

  /** Its state; UP unless given. */
  public State state() {
    return values.state;
  }

  /** The longest time limit that a job may have, if there is one. */
  public Optional<Duration> maxTime() {
    return Optional.ofNullable(values.maxTime);
  }

  /** The time limit of a job that gives none; {@link #maxTime()} unless given. */
  public Optional<Duration> defaultTime() {
    return Optional.ofNullable(values.defaultTime).or(this::maxTime);
  }

  /** The fewest nodes that a job may have. */
  public int minNodes() {
    return values.minNodes;
  }

  /** The most nodes that a job may have, if limited. */
  public OptionalInt maxNodes() {
    return values.maxNodes == HostList.MAX_SIZE
        ? OptionalInt.empty()
        : OptionalInt.of(values.maxNodes);
  }

  /** Jobs of a higher tier go first, whatever their priority, and may preempt; 1 unless given. */
  public int tier() {
    return values.tier;
  }

  /** Its part in a job's priority, relative to the largest of any partition; 1 unless given. */
  public int priorityFactor() {
    return values.priorityFactor;
  }

  /** What happens to its jobs when a higher tier needs their nodes; OFF unless given. */
  public Preemption preemption() {
    return values.preemption;
  }

  /** The time between the SIGTERM that warns a preempted job and its end; none unless given. */
  public Duration graceTime() {
    return values.graceTime;
  }

  /** The accounts whose jobs it accepts; empty for all. */
  public Set<String> accounts() {
    return values.accounts;
  }

  @Override
  public String toString() {
    return "Partition[" + name() + "]";
  }

  /** Collects a partition's settings; each is described at its getter. */
  public static final class Builder {
    private final String name;
    private @Nullable HostList nodes;
    private boolean isDefault;
    private State state = State.UP;
    private @Nullable Duration maxTime;
    private @Nullable Duration defaultTime;
    private int minNodes = 1;
    private int maxNodes = HostList.MAX_SIZE;
    private int tier = 1;
    private int priorityFactor = 1;
    private Preemption preemption = Preemption.OFF;
    private Duration graceTime = Duration.ZERO;
    private Set<String> accounts = Set.of();

    private Builder(String name) {
      this.name = name;
    }

    private Builder(Builder from) {
      name = from.name;
      nodes = from.nodes;
      isDefault = from.isDefault;
      state = from.state;
      maxTime = from.maxTime;
      defaultTime = from.defaultTime;
      minNodes = from.minNodes;
      maxNodes = from.maxNodes;
      tier = from.tier;
      priorityFactor = from.priorityFactor;
      preemption = from.preemption;
      graceTime = from.graceTime;
      accounts = from.accounts;
    }

    /** Only the nodes of this host list. */
    public Builder nodes(String hostList) {
      nodes = HostList.parse(hostList);
      return this;
    }

    /** Takes the jobs that name no partition. */
    public Builder isDefault(boolean isDefault) {
      this.isDefault = isDefault;
      return this;
    }

    /** Whether jobs may be submitted, and whether they start. */
    public Builder state(State state) {
      this.state = requireNonNull(state);
      return this;
    }

    /** The longest time limit that a job may have. */
    public Builder maxTime(Duration limit) {
      maxTime = Checks.positive("a partition's longest time", limit);
      return this;
    }

    /** The time limit of a job that gives none. */
    public Builder defaultTime(Duration limit) {
      defaultTime = Checks.positive("a partition's default time", limit);
      return this;
    }

    /** The fewest nodes that a job may have. */
    public Builder minNodes(int count) {
      minNodes = Checks.range("a partition's fewest nodes", count, 1, HostList.MAX_SIZE);
      return this;
    }

    /** The most nodes that a job may have. */
    public Builder maxNodes(int count) {
      maxNodes = Checks.range("a partition's most nodes", count, 1, HostList.MAX_SIZE);
      return this;
    }

    /** Its tier, up to 65,535. */
    public Builder tier(int tier) {
      this.tier = Checks.range("a partition's tier", tier, 0, 65_535);
      return this;
    }

    /** Its part in a job's priority, up to 65,535. */
    public Builder priorityFactor(int factor) {
      priorityFactor = Checks.range("a partition's priority factor", factor, 0, 65_535);
      return this;
    }

    /** What happens to its jobs when a higher tier needs their nodes. */
    public Builder preemption(Preemption preemption) {
      this.preemption = requireNonNull(preemption);
      return this;
    }

    /** The time that a preempted job has between its warning and its end. */
    public Builder graceTime(Duration time) {
      graceTime = Checks.notNegative("a partition's grace time", time);
      return this;
    }

    /** Accepts only the jobs of these accounts. */
    public Builder accounts(String... names) {
      accounts = Checks.names("an account", names);
      return this;
    }

    /** The partition. */
    public Partition build() {
      if (minNodes > maxNodes) {
        throw new IllegalArgumentException(
            "partition " + name + " wants at least " + minNodes + " nodes and at most " + maxNodes);
      }
      if (defaultTime != null && maxTime != null && defaultTime.compareTo(maxTime) > 0) {
        throw new IllegalArgumentException(
            "the default time of partition " + name + " is over its longest time");
      }
      return new Partition(new Builder(this));
    }
  }
}
