package dev.muster.api;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;

/**
 * Whole nodes and licences that are kept for a time. Only jobs that {@linkplain
 * JobSpec#reservation() name it} run there then, and they are ended when it ends. Another job
 * starts only if its time limit ends it before. Immutable.
 */
public final class Reservation {
  private final Builder values;

  private Reservation(Builder values) {
    this.values = values;
  }

  /** A reservation from {@code start}, which may have passed, for this long. */
  public static Builder of(String name, Instant start, Duration duration) {
    return new Builder(
        Checks.name("a reservation's name", name, 256),
        Checks.time("a reservation's start", start),
        Checks.positive("a reservation's duration", duration));
  }

  /** The name, which is unique in the cluster. */
  public String name() {
    return values.name;
  }

  /** When it begins. */
  public Instant start() {
    return values.start;
  }

  /** When it ends, and is forgotten. */
  public Instant end() {
    return values.start.plus(values.duration);
  }

  /** Its nodes. If it has only licences, its jobs run on any. */
  public HostList nodes() {
    return values.nodes;
  }

  /** Its licences. */
  public List<Resource> licenses() {
    return values.licenses;
  }

  /** The users who may run in it, besides those of its {@link #accounts()}. */
  public Set<String> users() {
    return values.users;
  }

  /** The accounts that may run in it. With neither users nor accounts, no job may. */
  public Set<String> accounts() {
    return values.accounts;
  }

  /** Whether its nodes show {@link NodeFlag#MAINT}. It may overlap, and outranks, others. */
  public boolean isMaintenance() {
    return values.maintenance;
  }

  /** Whether it is made although running jobs may last into it. They run on. */
  public boolean ignoresJobs() {
    return values.ignoresJobs;
  }

  @Override
  public String toString() {
    return "Reservation[" + name() + "]";
  }

  /** Collects a reservation's settings; each is described at its getter. */
  public static final class Builder {
    private final String name;
    private final Instant start;
    private final Duration duration;
    private HostList nodes = HostList.empty();
    private List<Resource> licenses = List.of();
    private Set<String> users = Set.of();
    private Set<String> accounts = Set.of();
    private boolean maintenance;
    private boolean ignoresJobs;

    private Builder(String name, Instant start, Duration duration) {
      this.name = name;
      this.start = start;
      this.duration = duration;
    }

    /** Keeps the nodes of this host list. */
    public Builder nodes(String hostList) {
      nodes = HostList.parse(hostList);
      return this;
    }

    /** Keeps this many of a licence too. */
    public Builder license(String name, long count) {
      licenses = Resource.appended(licenses, Resource.of(name, count));
      return this;
    }

    /** Lets these users run in it. */
    public Builder users(String... names) {
      users = Checks.names("a user", names);
      return this;
    }

    /** Lets these accounts run in it. */
    public Builder accounts(String... names) {
      accounts = Checks.names("an account", names);
      return this;
    }

    /** Marks it as maintenance. */
    public Builder maintenance(boolean maintenance) {
      this.maintenance = maintenance;
      return this;
    }

    /** Makes it even if running jobs may last into it. */
    public Builder ignoreJobs(boolean ignore) {
      ignoresJobs = ignore;
      return this;
    }

    /** The reservation. */
    public Reservation build() {
      if (nodes.isEmpty() && licenses.isEmpty()) {
        throw new IllegalArgumentException("a reservation needs nodes or licences");
      }
      Builder copy =
          new Builder(name, start, duration).maintenance(maintenance).ignoreJobs(ignoresJobs);
      copy.nodes = nodes;
      copy.licenses = licenses;
      copy.users = users;
      copy.accounts = accounts;
      return new Reservation(copy);
    }
  }
}
